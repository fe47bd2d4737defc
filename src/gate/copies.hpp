#pragma once

#include "gate/repository.hpp"

namespace kprof::gate {

/// Fills the empty folder `place` with a revision of the repository at `top`, submodules too. The copy is a repository
/// itself, which borrows the objects and the tags, since builds ask git for their version.
void copy_revision(Workshop& workshop, const std::string& top, const Revision& revision, const std::string& place);

}  // namespace kprof::gate
