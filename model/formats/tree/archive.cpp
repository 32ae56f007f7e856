#include "model/formats/containers/parsers.h"
#include "model/formats/containers/zip.h"
#include "model/formats/tree/parts.h"

namespace dptab::model {
namespace {

Model read_export(Zip& zip, const std::string& folder) {
  Neighbors neighbors = Neighbors::slots;
  if (zip.has(folder + "metadata.json")) {
    const Field form = Field(parse_json(zip.read(folder + "metadata.json")), "metadata")["lower_input_kind"];
    if (form && !form.is("nlist")) neighbors = Neighbors::edges;
  }
  return read_tree(parse_json(zip.read(folder + "model.json")), "PyTorch export", neighbors);
}

Model read_torchscript(Zip& zip, const std::string& folder) {
  require(zip.has(folder + "constants.pkl"),
          "this is a PyTorch training checkpoint, not a frozen model. Make one with `dp --pt freeze -c "
          "CHECKPOINT -o model.pth`");
  require(!zip.has(folder + "byteorder") || zip.read(folder + "byteorder") == "little",
          "the file was written on a big-endian machine, which is not supported");
  const std::string modifier = folder + "extra/data_modifier.pth";
  require(!zip.has(modifier) || zip.read(modifier).empty(), tree::kModifierRefusal);
  const Tree modules = parse_pickle(zip.read(folder + "data.pkl"),
                                    [&](const std::string& key) { return zip.read(folder + "data/" + key); });
  // The program is frozen into the file, and early versions of it ignore a linear model's own bias.
  const std::string program = folder + "code/__torch__/deepmd/pt/model/atomic_model/linear_atomic_model.py";
  const bool adds_bias = !zip.has(program) || zip.read(program).find("_fetch_out_stat") != std::string::npos;
  return read_tree(describe_modules(modules, adds_bias), "TorchScript");
}

}  // namespace

Model read_archive(std::string_view bytes) {
  Zip zip(bytes);
  if (const auto folder = zip.folder_of("extra/model.json")) return read_export(zip, *folder + "extra/");
  require(!zip.folder_of("/archive_format"),
          "this PyTorch export has no model.json, so it holds only compiled code. Freeze it again with `dp "
          "--pt-expt freeze`, or as a .pth with `dp --pt freeze`");
  if (const auto folder = zip.folder_of("/data.pkl")) return read_torchscript(zip, *folder + "/");
  fail(
      "this zip archive is not a model: it has neither data.pkl nor model.json. If it holds a model, unpack "
      "it first");
}

}  // namespace dptab::model
