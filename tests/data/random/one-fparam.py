"""Writes one-fparam.yaml with DeePMD-kit: an untrained model of one element and one frame parameter."""

from deepmd.dpmodel.model.model import get_model
from deepmd.dpmodel.utils.serialization import save_dp_model

script = {
    "type_map": ["O"],
    "descriptor": {
        "type": "se_e2_a",
        "sel": [16],
        "rcut": 3.0,
        "rcut_smth": 1.0,
        "neuron": [2],
        "axis_neuron": 1,
    },
    "fitting_net": {"type": "ener", "neuron": [3], "numb_fparam": 1},
}
save_dp_model("one-fparam.yaml", {"model": get_model(script).serialize(), "model_def_script": script})
