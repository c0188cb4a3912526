"""Writes random op text that is well kinded, and mostly stays inside its functions' domains."""

KINDS = FULL, PER_ROW, PER_COLUMN, SCALAR = "Full", "PerRow", "PerColumn", "Scalar"
NUMBERS = [0.5, 1, 2, -1.5, 3, 0.1, -0.75, 1e-3]

# In a form, {a} has the kind of the result and {b} broadcasts to it.
ELEMENTWISE = [
    *["({a} + {b})", "({b} - {a})", "({a} - {b})", "({a} * {b})", "({a} * {b} + {c})"] * 2,
    *[f"({{a}} {comparison} {{b}})" for comparison in ["<", "<=", ">", ">=", "==", "!="]],
    *[f"{function}({{a}})" for function in ["abs", "tanh", "sigmoid", "erf", "exp", "-"]],
    *[f"{function}(abs({{a}}) + 0.25)" for function in ["sqrt", "rsqrt", "log"]],
    *[f"((abs({{a}}) + 0.5) ** {power})" for power in [-2, -1, 0.5, -0.5, 1.7, "tanh({a})"]],
    "({a} ** 2)",
    "({a} ** 3)",
    "({a} / {b})",
    "({b} / (1 + {a} ** 2))",
    "minimum({a}, {b})",
    "maximum({b}, {a})",
    "where({a} > {b}, {c}, {a})",
    "where({a}, {b}, {c})",
    "where({a} > 0, log({a}), {b})",
]
ONLY_FOR = {
    FULL: [
        "({row} * {col})",
        "({a} - mean({a}))",
        "({a} == max({a}))",
        "where(column(x) < {row}, {a}, {b})",
        "softmax({a})",
        "log_softmax({a})",
        "centralize({a})",
        "standardize({a}, eps=0.01)",
        "l2_normalize({a})",
        "layer_norm({a}, {b}, bias={c})",
        "rms_norm({a}, weight={col})",
    ],
    PER_ROW: [
        *[f"{reduction}({{full}})" for reduction in ["sum", "mean", "max", "min"] * 2],
        "variance({full})",
        "std({full}, correction=1)",
        "logsumexp({full})",
        "({a} + mean({col}))",
    ],
    PER_COLUMN: ["(column(x) / width(x))", "({a} * (column(x) < 3))"],
    SCALAR: ["({a} / width(x))"],
}


class Scope:
    """The names of one op, by kind."""

    def __init__(self, random, extra_forms=()):
        self.random = random
        self.forms = ONLY_FOR | {FULL: [*ONLY_FOR[FULL], *extra_forms]}
        self.names = {FULL: ["x"], PER_ROW: ["mean(x)"], PER_COLUMN: [], SCALAR: []}

    def leaf(self, kind):
        fallback = "(column(x) / 8)" if kind == PER_COLUMN else "(1 / width(x))"
        names = self.names[kind] or [fallback]
        # The latest value is favoured, so that few statements are dead.
        return self.random.choice(names + names[-1:] * 2)

    def operand(self, kind, depth):
        if self.random.random() < 0.2:
            return f"({self.random.choice(NUMBERS)})"
        kinds = KINDS if kind == FULL else [kind, kind, SCALAR]
        return self.expression(self.random.choice(kinds), depth)

    def expression(self, kind, depth):
        if depth == 0 or self.random.random() < 0.15:
            return self.leaf(kind)
        form = self.random.choice(self.forms[kind] if self.random.random() < 0.35 else ELEMENTWISE)
        fields = {"a": kind, "full": FULL, "row": PER_ROW, "col": PER_COLUMN}
        parts = {k: self.expression(v, depth - 1) for k, v in fields.items() if f"{{{k}}}" in form}
        parts |= {k: self.operand(kind, depth - 1) for k in "bc" if f"{{{k}}}" in form}
        return f"({form.format(**parts)})"

    def statement(self, name):
        if self.random.random() < 0.15:
            full = self.expression(FULL, 1)
            kind, call = self.random.choice(
                [
                    (PER_ROW, f"mean_variance({full})"),
                    (FULL, f"add_rms_norm({full}, {self.leaf(FULL)})"),
                    (FULL, f"add_layer_norm({full}, {self.leaf(FULL)}, eps=0.1)"),
                ]
            )
            self.names[kind] += [f"{name}b", name]
            return f"{name}, {name}b = {call}"
        kind = self.random.choice([FULL, FULL, FULL, PER_ROW, PER_ROW, PER_COLUMN, SCALAR])
        text = f"{name} = {self.expression(kind, 2)}"
        self.names[kind].append(name)
        return text


def make_program(random):
    """Text whose last op is `main`, and (name, kind, default) for each of its parameters."""
    inner = Scope(random)
    inner.names[FULL].append("y")
    inner.names[SCALAR].append("gain")
    text = f"def inner(x, y, gain: Scalar = 0.5):\n    return {inner.expression(FULL, 2)}\n\n"

    scope = Scope(random, ["inner({a}, {full})", "inner(y={full}, x={a}, gain=width(x))"] * 2)
    parameters = [("x", FULL, None)]
    count = random.randint(0, 4)
    required = random.randint(0, count)
    signature = ["x"]
    for index in range(count):
        name, kind = f"p{index}", random.choice(KINDS)
        default = None if index < required else random.choice(NUMBERS)
        if "*" not in signature and random.random() < 0.2:
            signature.append("*")
        annotation = "" if kind == FULL else f": {kind}"
        signature.append(name + annotation + ("" if default is None else f" = {default}"))
        parameters.append((name, kind, default))
        scope.names[kind].append(name)

    lines = [scope.statement(f"v{index}") for index in range(random.randint(1, 4))]
    kinds = random.choices([FULL, FULL, PER_ROW], k=random.randint(1, 3))
    lines.append("return " + ", ".join(scope.expression(kind, 2) for kind in kinds))
    text += f"def main({', '.join(signature)}):\n" + "".join(f"    {line}\n" for line in lines)
    return text, parameters
