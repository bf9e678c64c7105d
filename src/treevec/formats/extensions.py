"""Each format's name and extensions, which are known without importing the format.

The first extension of each is the one to write.
"""

LANGUAGE_EXTENSIONS = {
    "java": (".java",),
    "javascript": (".js", ".mjs", ".cjs", ".jsx"),
    "typescript": (".ts", ".mts", ".cts"),
    "tsx": (".tsx",),
    "c": (".c", ".h"),
    "cpp": (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx", ".h"),
    "go": (".go",),
    "rust": (".rs",),
    "csharp": (".cs",),
    "php": (".php",),
    "ruby": (".rb",),
    "bash": (".sh", ".bash"),
    "python": (".py", ".pyi", ".pyw"),
}

DIALECT_EXTENSIONS = {
    "plain": (".sexp", ".sexpr", ".pddl"),
    "SMT-LIB": (".smt2", ".smt", ".sy"),
    "WebAssembly": (".wat", ".wast"),
    "Lisp": (".lisp", ".lsp", ".cl", ".asd", ".scm", ".ss", ".sld", ".sls", ".rkt"),
    "Emacs Lisp": (".el",),
    "Clojure": (".clj", ".cljs", ".cljc", ".edn"),
}

EXTENSIONS = {
    "brackets": (".mrg", ".ptb", ".penn", ".psd", ".brackets"),
    "jsonl": (".jsonl",),
    "conllu": (".conllu", ".conll", ".conllup"),
    "newick": (".nwk", ".newick", ".nw", ".nhx", ".dnd", ".treefile"),
    "nexus": (".nex", ".nexus", ".nxs"),
    "json": (".json", ".jsonl", ".ndjson", ".geojson", ".jsonc"),
    "xml": (".xml", ".phyloxml", ".nexml", ".xhtml", ".xsd", ".tei"),
    "python": LANGUAGE_EXTENSIONS["python"],
    "terms": (".terms",),
    # Python's extensions belong to the python format, unless this one is asked for.
    "code": sum((own for name, own in LANGUAGE_EXTENSIONS.items() if name != "python"), ()),
    "html": (".html", ".htm"),
    "yaml": (".yaml", ".yml"),
    "top": (".top",),
    "sexp": tuple(each for extensions in DIALECT_EXTENSIONS.values() for each in extensions),
}
