#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/formats/graph/tensor.h"

// A GraphDef as linked nodes. They borrow the file's bytes.
namespace dptab::model::graph {

// One output of an operation.
struct Node {
  std::string_view name;
  std::string_view op;
  int port = 0;
  std::vector<const Node*> inputs;                        // without control inputs
  std::map<std::string_view, std::string_view> settings;  // TensorFlow's attributes, still encoded

  // What its value depends on.
  bool on_types = false;  // which types the atoms have, and how many there are
  bool on_positions = false;
  bool on_parameters = false;
  bool live() const { return on_positions || on_parameters; }

  int height = 0;  // of the longest chain of inputs

  const Node& input(size_t index) const;
  bool is_placeholder(std::string_view wanted) const { return op == "Placeholder" && name == wanted; }

  // An absent setting has its default of 0, false or nothing.
  int64_t integer(std::string_view key) const;
  bool flag(std::string_view key) const;
  std::string_view text(std::string_view key) const;
  Shape integers(std::string_view key) const;
  float real(std::string_view key) const;
  bool computes_in_single_precision() const;

  // Of a Const.
  Tensor numbers(Budget& budget) const;
  std::string_view string() const;

  std::string label() const;
};

// Refuses a node that is not what DeePMD-kit's supported models have in this place.
[[noreturn]] void unexpected(const Node& node, std::string_view expected);

// Text from the file, made fit for a message.
std::string printable(std::string_view text);

class Graph {
 public:
  // Following inputs recursively is safe: they have no cycle and no chain longer than this.
  static constexpr int kMaxHeight = 1024;

  explicit Graph(std::string_view bytes);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // The node with all that it depends on; null if the graph has no such name.
  const Node* find(std::string_view name);
  bool has_name_starting(std::string_view prefix) const;

  // Those that `find` has reached.
  const std::deque<Node>& nodes() const { return nodes_; }
  Budget& budget() { return budget_; }

 private:
  const Node& link(std::string_view reference, int depth);

  Budget budget_;
  std::map<std::string_view, std::string_view> encoded_;            // by name
  std::map<std::pair<std::string_view, int>, const Node*> linked_;  // by name and port; null while under way
  std::deque<Node> nodes_;
};

}  // namespace dptab::model::graph
