#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/formats/tree/read_tree.h"

// What the files in this folder share.
namespace dptab::model::tree {

// What the parts of one descriptor-and-fitting model need to know, and what they find out.
struct Scope {
  int types = 0;
  std::vector<std::string> elements;
  Neighbors neighbors = Neighbors::slots;
  bool single_precision = false;
};

inline constexpr std::string_view kModifierRefusal =
    "this model has a long-range modifier (DPLR), without which its energy is incomplete. That is not "
    "supported; run it with DeePMD-kit";

// `words` are separated by spaces.
bool is_among(std::string_view word, std::string_view words);

// Throws if the map has a value under a key other than these `known` words and "@class".
void require_keys(const Field& map, std::string_view known);
// The same, and its "@version" must be at most `newest`.
void require_schema(const Field& map, int newest, std::string_view known);

// From one count or a list of them.
std::vector<int> read_sel(const Field& field);
int total(const std::vector<int>& sel);

// A list of types as a mask [a], and a list of pairs as a symmetric mask [a * T + b].
std::vector<bool> read_type_mask(const Field& list, int types);
std::vector<bool> read_pair_mask(const Field& list, int types);

Network read_network(const Field& net, Scope& scope);
// The `count` nets of a collection, unread, since some may be null.
std::vector<Field> networks_of(const Field& collection, int64_t count);

// [a][..]
Matrix read_type_embedding(const Field& embedding, Scope& scope);
// [element][spin orbital], the input of a type embedding with use_econf_tebd.
Matrix electron_configurations(const std::vector<std::string>& elements);

// The one descriptor, or the parts of a hybrid.
std::vector<Descriptor> read_descriptors(const Field& descriptor, Scope& scope);

void require_energy_fitting(const Field& fitting);
// Everything in a member but its descriptors, and the model's counts and defaults of parameters.
void read_fitting(const Field& fitting, Scope& scope, Member& member, Model& model);

// Adds a part, which numbers its elements its own way, to a linear model.
void add_weighted(Model& model, Model part, double weight);
// For each of the model's types, its index among a part's elements.
std::vector<int> types_in_part(const Model& model, const std::vector<std::string>& elements);

}  // namespace dptab::model::tree
