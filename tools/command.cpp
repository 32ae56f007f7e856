#include "tools/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "kernels/limits.h"
#include "model/formats/read.h"
#include "tools/bench.h"
#include "tools/check.h"
#include "tools/curve.h"
#include "tools/info.h"

namespace dptab::tools {
namespace {

struct Request {
  std::string command;
  std::string model;
  bool json = false;
  CheckOptions check;
  BenchOptions bench;
  CurveOptions curve;
  bool svg = false;
  std::string output;
};

// Unlike CLI::Range, it refuses a NaN.
CLI::Validator between(double least, double most) {
  return {[=](const std::string& word) {
            double value = 0;
            const bool inside = CLI::detail::lexical_cast(word, value) && value >= least && value <= most;
            return inside ? "" : concat("found ", word, ", expected a number from ", least, " to ", most);
          },
          ""};
}

CLI::App& add_command(CLI::App& app, Request& request, const std::string& name, const std::string& purpose,
                      const std::string& footer) {
  CLI::App& command = *app.add_subcommand(name, purpose)->footer(footer);
  command.callback([&request, name] { request.command = name; });
  command.add_option("MODEL", request.model, "A model file: .pb, .pth, .pt2, .dp or .yaml")
      ->required()
      ->type_name("");
  command.add_flag("--json", request.json, "Print the result, or the error, as JSON");
  return command;
}

template <class Options>
void add_engine_options(CLI::App& command, Options& options, const std::string& about_elements) {
  command.add_option("--elements", options.elements, about_elements)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B,..");
  const auto set_precision = [&](const std::string& word) {
    options.precisions = {word == name(Precision::full) ? Precision::full : Precision::mixed};
  };
  command.add_option_function<std::string>("--precision", set_precision, "Only this precision")
      ->check(CLI::IsMember({name(Precision::full), name(Precision::mixed)}))
      ->type_name("");
  const auto set_device = [&](const std::string& word) {
    options.device = word == "cpu" ? Device::cpu : Device::gpu;
  };
  command.add_option_function<std::string>("--device", set_device, "Only this device")
      ->check(CLI::IsMember({"cpu", "gpu"}))
      ->type_name("");
}

template <class Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, Number& number, double least, double most,
                        const std::string& purpose) {
  return command.add_option(name, number, purpose)->check(between(least, most))->capture_default_str();
}

void add_check(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, "check", "Validate a model, and compare every engine here with the reference evaluator",
      "Exits with 3 if an engine disagrees. Example: dptab check water.pb");
  CheckOptions& options = request.check;
  add_engine_options(command, options, "The elements to check; by default all, or six of a longer list");
  add_number(command, "--atoms", options.atoms, 2, 10000, "Atoms in each random configuration");
  command.add_option("--seed", options.seed, "Of the random configurations")->capture_default_str();
}

void add_curve(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, "curve",
                  "Print the energy and force of two atoms alone, as CSV, and look for a hole at short range",
                  "Example: dptab curve water.pb O H -o oh.svg");
  CurveOptions& options = request.curve;
  command.add_option("A", options.elements[0], "An element, or a type counted from 1")
      ->required()
      ->type_name("");
  command.add_option("B", options.elements[1], "The other atom")->required()->type_name("");
  command.add_option("--from", options.from, "The first distance in angstrom; by default 0.2")
      ->check(between(0, limits::kCutoff));
  command.add_option("--to", options.to, "The last distance; by default the cutoff")
      ->check(between(0, limits::kCutoff));
  add_number(command, "--points", options.points, 2, 100000, "How many distances");
  command
      .add_option("--fparam", options.frame_parameters,
                  "Frame parameters; by default the model's or the training means")
      ->delimiter(',');
  command
      .add_option("--aparam", options.atom_parameters,
                  "Both atoms' parameters; by default the training means")
      ->delimiter(',');
  command.add_flag("--svg", request.svg, "Draw a plot instead")->excludes("--json");
  command
      .add_option("-o,--output", request.output, "Write to this file; a name that ends in .svg implies --svg")
      ->type_name("FILE");
}

void add_bench(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, "bench", "Time each engine and precision here, in total and by stage",
                  "Example: dptab bench water.pb --data water.lmp --copies 2");
  BenchOptions& options = request.bench;
  CLI::Option* data =
      command.add_option("--data", options.data, "A LAMMPS data file with an orthogonal box, in angstrom")
          ->type_name("FILE");
  add_number(command, "--copies", options.copies, 1, 200, "Replicate it this many times along each side")
      ->needs(data);
  add_number(command, "--atoms", options.atoms, 1, kMostBenchAtoms,
             "Without a data file: how many random atoms")
      ->excludes(data);
  add_engine_options(command, options, "The element of each atom type; by default the model's, in order");
  command.add_option("--instruction-set", options.cpu.instruction_set, "By default the first")
      ->transform(CLI::IsMember(instruction_sets(), CLI::ignore_case))
      ->type_name("");
  add_number(command, "--threads", options.cpu.threads, 1, 1024, "On the CPU");
  add_number(command, "--skin", options.skin, 0, 10, "Of the neighbour list, in angstrom");
  add_number(command, "--seconds", options.seconds, 0, 3600, "For each engine and precision");
  command.add_flag("--single-points", options.single_points, "No tuning, as in a minimisation");
  command.add_flag("--per-atom", options.per_atom, "Compute per-atom energies and virials too");
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) fail("cannot write ", path, ": ", std::strerror(errno));
}

std::string format(const Request& request, Report report) {
  report.insert(report.begin(), Field{"model", request.model});
  std::ostringstream text;
  (request.json ? print_json : print_text)(report, text);
  return text.str();
}

void run_curve(const model::Model& model, const Request& request, std::ostream& out, std::ostream& err) {
  std::error_code absent;
  require(!std::filesystem::equivalent(request.model, request.output, absent),
          "the output would overwrite the model");
  const Curve curve = dimer_curve(model, request.curve);
  const bool svg = request.svg || request.output.ends_with(".svg");
  const std::string text = request.json ? format(request, as_report(curve))
                           : svg        ? as_svg(curve)
                                        : as_csv(curve);
  if (request.output.empty()) {
    out << text;
  } else {
    write_file(request.output, text);
  }
  err << summary(curve) << '\n';
}

ExitCode run(const model::Model& model, const Request& request, std::ostream& out, std::ostream& err) {
  if (request.command == "check") {
    const Verdict verdict = check(model, request.check, err);
    out << format(request, verdict.report);
    return verdict.passed ? kSuccess : kCheckFailed;
  }
  if (request.command == "info") out << format(request, info(model));
  if (request.command == "bench") out << format(request, bench(model, request.bench, err));
  if (request.command == "curve") run_curve(model, request, out, err);
  return kSuccess;
}

}  // namespace

ExitCode run_command(std::vector<std::string> arguments, std::ostream& out, std::ostream& err) {
  Request request;
  CLI::App app(
      "Inspects, checks and times Deep Potential models. `dptab COMMAND --help` lists a command's options.",
      "dptab");
  app.footer(
      "Exit codes: 0 success, 1 the model or another input cannot be used, 2 bad usage, 3 the check failed.");
  app.set_version_flag("--version", "dptab " DPTAB_VERSION);
  app.require_subcommand(0, 1);
  add_command(app, request, "info", "Show what a model file holds, or why it cannot run",
              "Example: dptab info water.pb");
  add_check(app, request);
  add_curve(app, request);
  add_bench(app, request);

  std::reverse(arguments.begin(), arguments.end());  // as CLI11 takes them
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error, out, err) == 0 ? kSuccess : kBadUsage;
  }
  if (request.command.empty()) {
    err << app.help();
    return kBadUsage;
  }
  try {
    const model::Model model = model::read_model(request.model);
    const ExitCode code = within(request.model, [&] { return run(model, request, out, err); });
    require(out.flush().good(), "cannot write the result");
    return code;
  } catch (const std::exception& error) {
    if (request.json) out << format(request, {Field{"error", std::string(error.what())}});
    err << "dptab: " << error.what() << '\n';
    return kRefused;
  }
}

}  // namespace dptab::tools
