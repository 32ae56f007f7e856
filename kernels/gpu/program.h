#pragma once

#include <deque>
#include <vector>

#include "kernels/gpu/gpu.h"

namespace dptab::gpu {

// One recipe of each element, on the device, with what the host must know to launch it.
template <class T>
class Program {
 public:
  // Sizes are the largest over the elements.
  struct LayerSizes {
    int inputs = 0;
    int outputs = 0;
  };
  struct Stage {
    const DevicePart<T>* parts = nullptr;  // by element
    std::vector<LayerSizes> layers;
    int sums = 0;  // of one term
  };

  // An element with no recipe of this number is left out: its atoms never ask for one.
  Program(Gpu& gpu, const Potential& potential, size_t recipe_number);

  const DeviceRecipe* recipes = nullptr;  // by element
  std::vector<Stage> stages;              // one for each part
  std::vector<double> operations;         // by element: floating-point, in an atom's fitting nets
  int stride = 0;                         // of the work array
  int selections = 0;
  int slots = 0;  // the most neighbours that a selection keeps
  bool has_angular_term = false;
  bool has_short_range = false;

 private:
  template <class Value>
  const Value* upload(const std::vector<Value>& values);
  int list_for(const Selection& selection, std::vector<Selection>& lists);
  DeviceRecipe upload_recipe(const Element& element, const Recipe& recipe, std::vector<Selection>& lists);
  DevicePart<T> upload_part(const Part& part, Stage& stage, std::vector<Selection>& lists);
  DeviceTerm<T> upload_term(const Term& term);
  DeviceLayer<T> upload_layer(const Layer& layer);

  Gpu& gpu_;
  std::deque<Buffer<std::byte>> buffers_;
};

extern template class Program<float>;
extern template class Program<double>;

}  // namespace dptab::gpu
