"""Imports point one way, and no module reaches for another's private names."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = {
    "bayes_zp": "deferred version threads errors settings progress files outputs bootstrap corpus cues model design "
    "sampling results evaluation report experiments loading fitting job running __init__ cli __main__",
    "zpr2": "folders progress settings text network scoring joint paper either_model display annotator api "
    "__init__ cli __main__",
}
MODULES = {
    ".".join(path.relative_to(home).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text("utf-8"))
    for home, package in ((ROOT, "bayes_zp"), (ROOT / "neural", "zpr2"))
    for path in (home / package).rglob("*.py")
}
# The first three are a named tuple's. torch 2.6 has no public names for the rest.
NOT_OURS = {"_replace", "_asdict", "_fields", "_is_avx512_bf16_supported", "_is_vnni_supported", "_int_mm"}


def imported(module):
    """The full name of everything that a module imports, inside its functions too."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def our_imports(module):
    homes = (name if name in MODULES else name.rpartition(".")[0] for name in imported(module))
    return {home for home in homes if home in MODULES}


def layer(module):
    package, name, *_ = [*module.split("."), "__init__"]
    return LAYERS[package].split().index(name)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    pairs = [(a, b) for a in MODULES for b in our_imports(a) if a.startswith(package) and b.startswith(package)]
    assert len(pairs) > 50
    assert [(a, b) for a, b in pairs if layer(b) > layer(a)] == []


def test_there_are_no_import_cycles():
    TopologicalSorter({module: our_imports(module) for module in MODULES}).prepare()


def test_jax_and_torch_keep_to_their_own_packages():
    for module in MODULES:
        libraries = {name.partition(".")[0] for name in imported(module)}
        if module.startswith("bayes_zp"):
            assert not libraries & {"torch", "transformers", "zpr2"}, module
        if module.startswith(("zpr2", "bayes_zp.corpus", "bayes_zp.cues")):
            assert not libraries & {"jax", "numpyro"}, module
            stages = {name.split(".")[1] for name in our_imports(module) if name.startswith("bayes_zp.")}
            light = LAYERS["bayes_zp"].partition(" model ")[0].split()
            assert stages <= {*light, "cli"} - {"deferred"}, module


def test_only_the_commands_use_the_command_line():
    users = {module for module in MODULES for name in imported(module) if name.startswith(("bayes_zp.cli", "typer"))}
    assert {module.split(".")[1] for module in users} == {"cli", "__main__"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NOT_OURS


def test_no_module_uses_anothers_private_names():
    for module, tree in MODULES.items():
        nodes = list(ast.walk(tree))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {
            node.attr for node in attributes if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
        }
        own |= {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AnnAssign)}
        used = {node.attr for node in attributes} - own | {
            part for name in imported(module) for part in name.split(".")
        }
        assert not list(filter(is_private, used)), module


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
