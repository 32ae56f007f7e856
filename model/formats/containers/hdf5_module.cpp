#include "model/formats/containers/hdf5_module.h"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <vector>

namespace dptab::model {
namespace {

class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

bool read_json(hid_t file, size_t file_size, Hdf5Receiver& receiver) {
  const Handle attribute(H5Aopen(file, "json", H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING ||
      H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    return false;
  }
  if (H5Tis_variable_str(type) > 0) {
    char* text = nullptr;
    if (H5Aread(attribute, type, static_cast<void*>(&text)) < 0 || text == nullptr) return false;
    receiver.json(text);
    H5free_memory(text);
    return true;
  }
  if (H5Tget_size(type) > file_size) return false;
  std::vector<char> text(H5Tget_size(type) + 1);
  if (H5Aread(attribute, type, text.data()) < 0) return false;
  receiver.json(text.data());
  return true;
}

// Other layouts read other files, and other filters load plugins.
bool is_self_contained(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) return false;
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32)
      return false;
  }
  return true;
}

// HDF5 converts whatever bit layout a file describes, without checking that it makes sense.
bool is_standard_number(hid_t type) {
  const std::array known = {H5T_IEEE_F64LE, H5T_IEEE_F32LE, H5T_STD_I64LE, H5T_STD_I32LE,
                            H5T_IEEE_F64BE, H5T_IEEE_F32BE, H5T_STD_I64BE, H5T_STD_I32BE};
  return std::any_of(known.begin(), known.end(), [&](hid_t other) { return H5Tequal(type, other) > 0; });
}

herr_t read_dataset(hid_t group, const char* name, const H5L_info_t* link, void* receiver) {
  if (link->type != H5L_TYPE_HARD) return 0;
  const Handle dataset(H5Oopen(group, name, H5P_DEFAULT));
  if (dataset < 0) return -1;
  if (H5Iget_type(dataset) != H5I_DATASET) return 0;
  const Handle type(H5Dget_type(dataset));
  if (!is_standard_number(type)) return 0;  // such as the compiled code in an .hlo file

  const Handle space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0 || H5Sget_simple_extent_type(space) == H5S_NULL || !is_self_contained(dataset)) return -1;
  const std::vector<int64_t> shape(extents.begin(), extents.begin() + rank);
  const bool single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
  double* values = static_cast<Hdf5Receiver*>(receiver)->dataset(name, shape, single);
  if (H5Sget_simple_extent_npoints(space) == 0) return 0;
  // A dataset without storage would read as zeros.
  if (values == nullptr || H5Dget_storage_size(dataset) == 0) return -1;
  return H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0 ? -1 : 0;
}

const char* read(const char* bytes, size_t size, Hdf5Receiver& receiver) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(access, size, false);
  H5Pset_file_image(access, const_cast<char*>(bytes), size);
  // The name must not be that of a file, and nothing lies under /dev/null.
  const Handle file(H5Fopen("/dev/null/model.dp", H5F_ACC_RDONLY, access));
  if (file < 0) return "the HDF5 file is truncated or damaged. Copy or download the model again";
  if (H5Aexists(file, "json") == 0) {
    return "this HDF5 file is not a model: it has no attribute 'json'. It is damaged, or holds other data";
  }
  if (!read_json(file, size, receiver)) return "the attribute 'json' of the HDF5 file is damaged";
  if (H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, read_dataset, &receiver) < 0) {
    return "a dataset in the HDF5 file is damaged, larger than the file can hold, or stored outside it";
  }
  return nullptr;
}

}  // namespace

const char* dptab_read_hdf5(const char* bytes, size_t size, Hdf5Receiver* receiver) {
  const char* fault = nullptr;
  H5E_BEGIN_TRY { fault = read(bytes, size, *receiver); }
  H5E_END_TRY
  return fault;
}

}  // namespace dptab::model
