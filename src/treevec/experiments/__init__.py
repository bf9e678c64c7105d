"""The papers' figures and tables, by the names that `treevec reproduce` takes.

An experiment is a module, whose docstring is its title. It has `measure(run)`, which gives numbers
that JSON can hold, and `claims(numbers)` and `draw(numbers, figure)`, which use nothing else. If it
reads data, `NEEDS` names it: "masc", "reuters" or "word2vec".
"""

MODULES = {
    "sphere": "haley_smolensky.sphere",
    "random-bindings": "haley_smolensky.random_bindings",
    "sentences": "haley_smolensky.sentences",
    "intrusion": "haley_smolensky.intrusion",
    "role-variance": "haley_smolensky.role_variance",
    "tree-capacity": "haley_smolensky.tree_capacity",
    "probes": "flackett.probes",
    "constituents": "flackett.constituents",
    "scaling": "flackett.scaling",
    "components": "flackett.components",
    "parse-states": "flackett.parse_states",
    "lossless-stack": "flackett.lossless_stack",
    "learning": "flackett.learning",
    "roles": "mccoy.roles",
}
