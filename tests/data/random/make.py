"""Writes tiny models with random weights, and what DeePMD-kit 3.2.0 gives for them.

They describe no material. Each combines options that the trained models in ../small lack.
Those named refused-* are of kinds that dptab does not run. Archives are stripped of their programs.
Run it in tests/data, with a Python that has DeePMD-kit and PyTorch: python random/make.py
"""

import copy
import re
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from deepmd.dpmodel.utils.serialization import save_dp_model
from deepmd.infer import DeepPot
from deepmd.pt.model.model import get_model
from deepmd.pt_expt.utils.serialization import deserialize_to_file
from deepmd.utils.argcheck import model_args

ELEMENTS = ["O", "Mg", "Al"]
SEL = [26, 17, 15]
FPARAM = [1.3, 0.6]
APARAM = [0.4]
PROGRAM = re.compile(r"/(code|models|data/weights|data/sample_inputs)/")


def part(kind, sel, rcut=5.0, **options):
    common = {"type": kind, "sel": sel, "rcut": rcut, "rcut_smth": 1.0, "neuron": [2, 4]}
    if kind in ("se_e2_a", "se_atten", "se_atten_v2"):
        common["axis_neuron"] = 2
    if kind.startswith("se_atten"):
        common |= {"attn_layer": 0, "tebd_dim": 3}
    return common | options


def hybrid(*parts):
    return {"type": "hybrid", "list": list(parts)}


def standard(descriptor, fitting=None, **options):
    fitting = {"neuron": [5, 5]} | (fitting or {})
    return {"type_map": ELEMENTS, "descriptor": descriptor, "fitting_net": fitting} | options


def pair_table(start=0, end=5.2):
    r = np.linspace(start, end, 27)
    columns = [(3 + pair) * np.exp(-r) * (1 - r / end) ** 3 for pair in range(6)]
    with tempfile.NamedTemporaryFile("w", suffix=".txt", delete=False) as file:
        np.savetxt(file, np.column_stack([r, *columns]))
    return file.name


MODELS = {
    # The 8 + 2 + 1 + 2 inputs make the first layer skip, and the second doubles.
    "parameters.pth": standard(
        part("se_e2_a", SEL, activation_function="sigmoid", type_one_side=True),
        {
            "neuron": [13, 26],
            "activation_function": "relu6",
            "numb_fparam": 2,
            "default_fparam": FPARAM,
            "numb_aparam": 1,
            "dim_case_embd": 2,
            "atom_ener": [-1.0, None],
        },
    ),
    "activations.pth": standard(
        hybrid(
            part("se_e2_a", SEL, activation_function="silut", type_one_side=True),
            part("se_e2_r", SEL, activation_function="linear", type_one_side=True),
        ),
        {"activation_function": "silut", "numb_aparam": 1, "use_aparam_as_mask": True},
    ),
    "relu-embedding.pth": standard(
        hybrid(
            part("se_e2_a", SEL, activation_function="relu", type_one_side=True),
            part("se_e2_r", SEL, activation_function="relu6", type_one_side=True),
        )
    ),
    "e3-tebd-modes.dp": standard(
        hybrid(
            part("se_e3_tebd", 24, 4.0, tebd_dim=6, exclude_types=[[0, 1]]),
            part("se_e3_tebd", 18, 3.5, tebd_input_mode="strip", smooth=False, concat_output_tebd=False),
        )
    ),
    "exclusions.pth": standard(
        hybrid(
            part("se_e2_a", SEL, 4.0, exclude_types=[[0, 1]], type_one_side=True),
            part("se_e2_r", [15, 10, 9], 3.5, exclude_types=[[0, 0]], type_one_side=True),
            part("se_e3", SEL, 4.5, exclude_types=[[1, 1]]),
        ),
        pair_exclude_types=[[0, 2]],
    ),
    "overflow.pth": standard(
        hybrid(part("se_e2_a", [9, 3, 6], type_one_side=True), part("se_e3", [4, 5, 2], 4.0))
    ),
    "mixed-overflow.dp": standard(
        hybrid(
            part("se_atten_v2", 12, 4.0, exclude_types=[[0, 1]]),
            part("se_atten", 20, tebd_input_mode="strip", exclude_types=[[2, 2]]),
            part("se_e2_a", [8, 4, 4], 4.5, exclude_types=[[1, 2]], type_one_side=True),
        )
    ),
    "electron-configuration.dp": standard(
        part("se_atten_v2", 42, use_econf_tebd=True, type_one_side=True, env_protection=0.1),
        {"atom_ener": [None, -2.0, None]},
    ),
    "linear.pth": {
        "type": "linear_ener",
        "type_map": ELEMENTS,
        "weights": "mean",
        "models": [
            standard(
                part("se_atten_v2", 30),
                {"numb_fparam": 2},
                type_map=["Al", "Cu", "O", "Mg"],
                atom_exclude_types=[0],
            ),
            standard(
                hybrid(part("se_atten", 16, 4.0), part("se_e2_r", [5, 4, 7], 4.0, type_one_side=True)),
                type_map=["Mg", "Al", "O"],
                pair_exclude_types=[[0, 2]],
            ),
        ],
    },
    # The first table has too few slots, and the second reaches past its cutoff.
    "pairtab.pth": {
        "type": "linear_ener",
        "type_map": ELEMENTS,
        "weights": [-1.3, 0.7, 0.4],
        "models": [
            {"type": "pairtab", "tab_file": pair_table(0.8, 6.0), "rcut": 6.0, "sel": 50}
            | {"type_map": ["Mg", "Al", "O"]},
            standard(part("se_atten_v2", 30), {"numb_fparam": 2}),
            {"type": "pairtab", "tab_file": pair_table(), "rcut": 3.0, "sel": 20},
        ],
        "atom_exclude_types": [1],
        "pair_exclude_types": [[0, 2]],
    },
    "zbl-exclusions.dp": standard(
        part("se_atten_v2", 24),
        use_srtab=pair_table(),
        sw_rmin=1.5,
        sw_rmax=2.3,
        smin_alpha=0.1,
        atom_exclude_types=[1],
        pair_exclude_types=[[0, 2]],
    ),
}

TINY = part("se_e2_a", [2, 2, 2], type_one_side=True)
LOCAL = {"rcut": 4.0, "rcut_smth": 1.0, "nsel": 5, "axis_neuron": 2}
REFUSED = {
    "attention.pth": standard(part("se_atten", 6, attn_layer=1, attn=2)),
    "atom-order.dp": standard(part("se_atten", 6, set_davg_zero=False)),
    "dpa2.pth": standard(
        {
            "type": "dpa2",
            "repinit": LOCAL | {"rcut": 5.0, "nsel": 10, "neuron": [2, 4]},
            "repformer": LOCAL
            | {"nlayers": 1, "g1_dim": 4, "g2_dim": 2, "attn1_hidden": 2, "attn2_hidden": 2},
        }
    ),
    "spin.pth": standard(TINY, spin={"use_spin": [True, False, False], "virtual_scale": [0.3]}),
    "dipole.pth": standard(TINY, {"type": "dipole"}),
}


def randomize(model, generator):
    """Gives every weight, bias and statistic a value that matters."""

    def draw(tensor, low, high):
        return low + (high - low) * torch.rand(tensor.shape, generator=generator, dtype=tensor.dtype)

    for name, tensor in model.state_dict().items():
        kind = name.rsplit(".", 1)[-1]
        if kind == "matrix":
            tensor[...] = draw(tensor, -2, 2) / len(tensor) ** 0.5
        elif kind in ("bias", "bias_atom_e", "out_bias", "case_embd", "fparam_avg", "aparam_avg"):
            tensor[...] = draw(tensor, -1, 1)
        elif kind in ("idt", "out_std", "fparam_inv_std", "aparam_inv_std"):
            tensor[...] = draw(tensor, 0.3, 0.9)
    for block in model.modules():
        if hasattr(block, "stddev") and hasattr(block, "set_davg_zero"):
            block.stddev[:, :, :1] = draw(block.stddev[:, :1, :1], 0.08, 0.12)
            block.stddev[:, :, 1:] = draw(block.stddev[:, :1, :1], 0.08, 0.12)
            if not block.set_davg_zero:
                block.mean[:, :, :1] = draw(block.mean[:, :1, :1], 0.03, 0.07)


def build(settings):
    arguments = model_args()
    model = get_model(arguments.normalize_value(copy.deepcopy(settings), trim_pattern="_*")).eval()
    randomize(model, torch.Generator().manual_seed(1))
    return model


def strip(path):
    """Drops the programs from an archive, and deflates the rest."""
    with zipfile.ZipFile(path) as archive:
        kept = {name: archive.read(name) for name in archive.namelist() if not PROGRAM.search(name)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in kept.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def save(model, path, extra_files=None):
    if path.suffix == ".pth":
        torch.jit.save(torch.jit.script(model), path, extra_files)
        strip(path)
    else:
        save_dp_model(str(path), {"backend": "PyTorch", "model": model.serialize()})


def evaluate(model, positions, box, types):
    parameters = {}
    if model.get_dim_fparam():
        parameters["fparam"] = torch.tensor([FPARAM], dtype=torch.float64)
    if model.get_dim_aparam():
        parameters["aparam"] = torch.tensor([[APARAM] * len(types)], dtype=torch.float64)
    inputs = map(torch.tensor, (positions, types[None], box))
    result = model(*inputs, do_atomic_virial=True, **parameters)
    return [result[key].detach().numpy() for key in ("force", "atom_energy", "atom_virial")]


def evaluate_file(path, positions, box, types):
    _, force, _, energy, virial = DeepPot(str(path)).eval(positions, box, types, atomic=True)
    return force, energy, virial


def record(evaluator, path):
    """Writes per-atom results for small/oxide.lmp, in the columns of the other recordings."""
    lines = Path("small/oxide.lmp").read_text().splitlines()
    box = np.diag([float(line.split()[1]) for line in lines if line.endswith("hi")]).reshape(1, 9)
    atoms = np.loadtxt(lines[lines.index("Atoms # atomic") + 1 :])
    results = evaluator(atoms[None, :, 2:5], box, atoms[:, 1].astype(int) - 1)
    force, energy, virial = (values.reshape(len(atoms), -1) for values in results)
    table = np.column_stack([atoms[:, 0], force, energy, virial[:, [0, 4, 8, 3, 6, 7, 1, 2, 5]]])
    header = "ITEM: ATOMS id fx fy fz c_e v_wxx v_wyy v_wzz v_wxy v_wxz v_wyz v_wyx v_wzx v_wzy"
    np.savetxt(path, table, "%d" + " %.10f" * 13, header=header, comments="")


def main():
    folder = Path("random")
    for name, settings in MODELS.items():
        model = build(settings)
        save(model, folder / name)
        record(partial(evaluate, model), f"recorded/random-{name}.txt")

    path = folder / "graph-form.pte"
    description = {"model": build(standard(part("se_atten_v2", 20))).serialize(), "model_def_script": {}}
    deserialize_to_file(str(path), description, do_atomic_virial=True, lower_kind="graph")
    record(partial(evaluate_file, path), f"recorded/random-{path.name}.txt")
    strip(path)

    for name, settings in REFUSED.items():
        save(build(settings), folder / f"refused-{name}")
    tiny = build(standard(TINY))
    save(tiny, folder / "refused-modifier.pth", {"data_modifier.pth": "stands for a modifier"})
    torch.save({"model": tiny.state_dict()}, folder / "refused-checkpoint.pt")
    strip(folder / "refused-checkpoint.pt")


if __name__ == "__main__":
    main()
