#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/formats/containers/tree.h"

// From bytes to a tree, knowing nothing of models.
namespace dptab::model {

Tree parse_yaml(std::string_view bytes);

// Text that is a key of `arrays` stands for its value. `array_bytes` is how much room those took in the file.
Tree parse_json(std::string text, const Tree::Map& arrays = {}, int64_t array_bytes = 0);

// The JSON in the root attribute "json", with the datasets that it names.
Tree parse_hdf5(std::string_view bytes);

// The objects in a TorchScript file's data.pkl. Each is a map of its attributes, with the name of its class
// under "@class". Nothing is imported or called. `read_storage` gives the bytes of the tensors, by key.
using ReadStorage = std::function<std::string(const std::string& key)>;
Tree parse_pickle(std::string_view bytes, const ReadStorage& read_storage);

}  // namespace dptab::model
