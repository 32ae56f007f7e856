"""Converts each MODEL.pb to MODEL.yaml; `dp convert-backend` of 3.2.0 fails on one NumPy scalar."""

import sys
from pathlib import Path

import numpy as np
from deepmd.dpmodel.utils.serialization import save_dp_model
from deepmd.tf.utils.serialization import serialize_from_file

for name in sys.argv[1:]:
    model = serialize_from_file(name)
    model["@variables"]["min_nbor_dist"] = np.asarray(model["@variables"]["min_nbor_dist"])
    save_dp_model(str(Path(name).with_suffix(".yaml")), model)
