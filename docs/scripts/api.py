"""Make docs/api.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import napari_priors as npr

HEAD = """# API reference

<!-- Made by scripts/api.py. Edit the docstrings, not this page. -->

After `import napari_priors as npr`, which imports neither napari nor Qt, each name below is
`npr.NAME`.

Any real dtype goes in, and is never written to. A result has the input's shape and units. It is
float64 for float64 and for integers of 32 bits or more, and float32 otherwise. Wherever a model is
expected, a preset's name or the path of a `.prior` file serves too. These keywords mean the same
everywhere:

| Keyword | Meaning |
|---|---|
| `axes` | the image plane; by default the last two axes that are not the channel |
| `channel_axis` | the axis of channels; by default a last axis of length 3 or 4 |
| `rgb` | whether the channels are colour, to be treated jointly; alpha passes through |
| `value_range` | what the models' 32 levels divide; by default a robust range of the data |
| `keep_dtype` | round and clip the result to the input's dtype |
| `rng` | a seed or a NumPy Generator; the result does not depend on the number of threads |
| `monitor` | a `Monitor` to follow or cancel the job, or `True` for a progress bar |
"""
LISTS = ("Parameters", "Returns", "Attributes", "Raises")


def signature(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return re.sub(r"<function .*? at \w+>", "...", f"{name}{inspect.Signature(parameters)}")


def markdown(docstring):
    """A numpydoc docstring as Markdown."""
    text, *rest = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring.replace("``", "`"))
    parts = [text.strip()]
    for title, body in zip(rest[::2], map(str.strip, rest[1::2]), strict=True):
        if title == "Examples":
            parts.append("```pycon\n" + re.sub(r" *# doctest:.*", "", body) + "\n```")
        elif title in LISTS:
            parts.append(f"{title}:\n\n" + "\n".join(map(bullet, re.split(r"\n(?=\S)", body))))
        else:
            parts.append(f"{title}: {body}")
    return "\n\n".join(parts)


def bullet(entry):
    head, _, text = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    about = [f"({kind})" if kind and text else kind, " ".join(text.split())]
    return " ".join([f"- `{name}`", *filter(None, about)])


def members(holder):
    """A line for each documented public method of a class or object, or class of a module."""
    module = holder.__name__ if inspect.ismodule(holder) else holder.__module__
    owner = holder if inspect.isclass(holder) or inspect.ismodule(holder) else type(holder)
    for name, member in list(vars(owner).items()):
        member = getattr(member, "__func__", member)
        ours = isinstance(member, property) or getattr(member, "__module__", None) == module
        if ours and not name.startswith("_") and member.__doc__:
            label = signature(name, member) if inspect.isfunction(member) else name
            yield f"- `{label}` {member.__doc__.splitlines()[0].replace('``', '`')}"


def section(name):
    value = getattr(npr, name)
    parts = [f"## {name}"]
    if inspect.isfunction(value):
        call = textwrap.fill(
            signature(name, value), 100, subsequent_indent="    ", break_on_hyphens=False
        )
        parts += [f"```text\n{call}\n```", markdown(inspect.getdoc(value))]
    else:
        parts.append(markdown(inspect.getdoc(value)))
        if lines := list(members(value)):
            parts.append("Members:\n\n" + "\n".join(lines))
    return "\n\n".join(parts)


def reference():
    names = sorted(npr.__all__, key=lambda name: (name[0].isupper(), name))
    index = ", ".join(f"[{name}](#{name.lower()})" for name in names)
    return "\n\n".join([HEAD.strip(), index, *map(section, names)]) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "api.md").write_text(reference(), encoding="utf-8", newline="\n")
