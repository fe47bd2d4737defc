#define PREFIX first
#include "burner.h"
