#define PREFIX second
#include "burner.h"
