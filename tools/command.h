#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace dptab::tools {

enum ExitCode : int { kSuccess = 0, kRefused = 1, kBadUsage = 2, kCheckFailed = 3 };

// The `dptab` command, without the program's name. Results go to `out`; progress and errors go to `err`.
ExitCode run_command(std::vector<std::string> arguments, std::ostream& out, std::ostream& err);

}  // namespace dptab::tools
