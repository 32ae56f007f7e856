#pragma once

#include <string_view>

#include "model/formats/containers/tree.h"
#include "model/model.h"

// DeePMD-kit's description of a model, which every format but the TensorFlow graph holds or turns into.
// The results are not yet validated.
namespace dptab::model {

enum class Neighbors {
  slots,  // as many as `sel` allows, and padding for the rest
  edges,  // all within the cutoff, and no padding: programs exported in PyTorch's graph form
};

Model read_tree(const Tree& tree, std::string_view format, Neighbors neighbors = Neighbors::slots);

// The description that DeePMD-kit would write for these TorchScript modules.
Tree describe_modules(const Tree& modules, bool linear_adds_bias = true);

// A .pth, .pt2 or .pte file.
Model read_archive(std::string_view bytes);

}  // namespace dptab::model
