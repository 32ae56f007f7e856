#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/formats/containers/tree.h"

namespace dptab::model {

// Makes a tree from a parser's events, and turns each map that spells a NumPy array into an Array.
class TreeBuilder {
 public:
  explicit TreeBuilder(int64_t source_bytes) : source_bytes_(source_bytes) {}

  // Begins an empty list or map.
  void open(Tree container);
  // Ends the innermost one, and returns what it has become.
  Tree close();
  // Inside a map, keys and values take turns.
  void add(Tree item);

  const Tree& root() const { return root_; }

 private:
  struct Unfinished {
    Tree container;
    std::optional<std::string> key;
  };

  int64_t source_bytes_;
  std::vector<Unfinished> unfinished_;
  Tree root_;
};

}  // namespace dptab::model
