"""The package's structure: imports point one way, and names are neither private nor ambiguous."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
# A part may import from itself and from those before it.
ORDER = ["extra", "outputs", "progress", "settings", "text", "network", "evaluation", "training", "listener", "api"]
ORDER += ["__init__", "cli", "__main__"]
NAMED_TUPLE = {"_asdict", "_fields", "_replace"}
# torch 2.6 has no public way to ask this.
FROM_TORCH = {"_is_avx512_bf16_supported"}


def nodes(folder):
    for path in sorted(folder.rglob("*.py")):
        module = ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
        yield module, list(ast.walk(ast.parse(path.read_text("utf-8"))))


MODULES = dict(nodes(ROOT / "neural/zpr2"))


def imported(module):
    """Every module that it imports, inside functions too."""
    for node in MODULES[module]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_imports_point_one_way_and_make_no_cycle():
    def rank(module):
        return ORDER.index([*module.split("."), "__init__"][1])

    graph = {module: set(imported(module)) & MODULES.keys() for module in MODULES}
    assert sum(map(len, graph.values())) > 50
    assert [(module, other) for module in graph for other in graph[module] if rank(other) > rank(module)] == []
    TopologicalSorter(graph).prepare()


def test_only_the_commands_use_the_command_line_of_bayes_zp():
    users = {module for module in MODULES for other in imported(module) if other.startswith(("bayes_zp.cli", "typer"))}
    assert {module.split(".")[1] for module in users} == {"cli"}


def test_no_module_uses_the_private_names_of_another():
    for module, found in MODULES.items():
        names = {alias.name for node in found if isinstance(node, ast.ImportFrom) for alias in node.names}
        names |= {node.attr for node in found if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"}
        private = {name for name in names if name.startswith("_") and not name.endswith("__")}
        assert private <= NAMED_TUPLE | FROM_TORCH, module


def test_no_class_has_the_name_of_another_here_or_in_bayes_zp():
    def classes(modules):
        return [node.name for found in modules.values() for node in found if isinstance(node, ast.ClassDef)]

    ours, theirs = classes(MODULES), classes(dict(nodes(ROOT / "bayes_zp")))
    assert "Corpus" in theirs and len(ours) == len(set(ours))
    assert set(ours) & set(theirs) == set()
