#include "model/formats/containers/builder.h"

#include "kernels/limits.h"

namespace dptab::model {
namespace {

Array spelled_array(const Field& map) {
  const Field version = map["@version"];
  version.require(version.number_or(1) == 1, "is ", version.number_or(1), "; only version 1 is known");
  Array array = map["value"].array();
  const std::string type = map["dtype"].text();
  map.require(!type.ends_with("float16"), "is in half precision, which is not supported");
  array.single = type == "float32";
  // Nine digits name a float32, but the double nearest to them is another number.
  if (array.single) {
    for (double& value : array.values) value = static_cast<float>(value);
  }
  return array;
}

}  // namespace

void TreeBuilder::open(Tree container) {
  require(std::ssize(unfinished_) < limits::kNesting, "the nesting is deeper than the limit of ",
          limits::kNesting);
  unfinished_.push_back({std::move(container)});
}

Tree TreeBuilder::close() {
  Tree done = std::move(unfinished_.back().container);
  unfinished_.pop_back();
  if (done.entries() != nullptr) {
    const Field map(done, "array");
    if (map["@class"].is("np.ndarray")) done = Tree(spelled_array(map));
  }
  add(done);
  return done;
}

void TreeBuilder::add(Tree item) {
  if (unfinished_.empty()) {
    root_ = std::move(item);
    return;
  }
  auto& [container, key] = unfinished_.back();
  if (container.items() != nullptr) {
    container.append(std::move(item));
  } else if (key) {
    container.set(*key, std::move(item));
    key.reset();
  } else {
    key = item.text() != nullptr ? *item.text() : concat(Field(item, "a key").number());
  }
  container.require_in_proportion(source_bytes_);
}

}  // namespace dptab::model
