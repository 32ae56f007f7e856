#pragma once

#include <string>
#include <string_view>

#include "model/formats/containers/tree.h"
#include "model/formats/containers/zip.h"

// From bytes to a tree, knowing nothing of models.
namespace dptab::model {

Tree parse_yaml(std::string_view bytes);

// Text that is a key of `arrays` stands for its value. `array_bytes` is how much room those took in the file.
Tree parse_json(std::string text, const Tree::Map& arrays = {}, int64_t array_bytes = 0);

// The JSON in the root attribute "json", with the datasets that it names.
Tree parse_hdf5(std::string_view bytes);

// The objects that PyTorch pickled in `folder`data.pkl. Each is a map of its attributes, with the name of its
// class under "@class". Nothing is imported or called.
Tree parse_pickle(Zip& zip, const std::string& folder);

}  // namespace dptab::model
