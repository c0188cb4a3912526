"""Spells a formula in one of many ways: any order, signs, reciprocals and masks of ones."""


class Speller:
    """The text is for an op with the parameters x, m (0s and 1s), w (weights) and ones."""

    def __init__(self, random, width=None):
        """With a `width`, a mean may also divide by that number, or be guarded against 0 / 0."""
        self.random, self.width = random, width

    def pick(self, *forms):
        return f"({self.random.choice(forms)})"

    def negated(self, a):
        return self.pick(f"-{a}", f"-1 * {a}", f"{a} * -1")

    def minus(self, a, b):
        flipped = self.negated(f"({b} - {a})")
        return self.pick(
            f"{a} - {b}", f"{a} + {self.negated(b)}", f"{self.negated(b)} + {a}", flipped
        )

    def plus(self, a, b):
        return self.pick(f"{a} + {b}", f"{b} + {a}", f"{a} - {self.negated(b)}")

    def times(self, a, b):
        return self.pick(f"{a} * {b}", f"{b} * {a}", f"{self.negated(a)} * {self.negated(b)}")

    def over(self, a, b):
        return self.pick(f"{a} / {b}", self.times(a, f"(1 / {b})"), self.times(a, f"({b} ** -1)"))

    def square(self, a):
        return self.pick(f"{a} * {a}", f"{a} ** 2")

    def over_root(self, a, b):
        return self.pick(
            self.over(a, f"sqrt({b})"), self.times(a, f"rsqrt({b})"), f"{a} / {b} ** 0.5"
        )

    # Each of these chooses a spelling once, and gives the function that averages in that way.

    def plain_average(self):
        count = self.pick("width(x)", *([self.width] if self.width else []))
        forms = [
            lambda a: f"mean({a})",
            lambda a: self.over(f"sum({a})", count),
            lambda a: f"sum({self.over(a, count)})",
            self.weighted_average("ones"),
            self.masked_average(self.pick("x == x", "column(x) >= 0", "ones > 0")),
        ]
        return self.random.choice(forms)

    def weighted_average(self, weight):
        total = f"sum({weight})"
        if self.width:
            total = self.pick(total, total, f"maximum({total}, 1e-9)")
        forms = [
            lambda a: self.over(f"sum({self.times(a, weight)})", total),
            lambda a: self.over(f"mean({self.times(a, weight)})", f"mean({weight})"),
        ]
        return self.random.choice(forms)

    def masked_average(self, kept, dropped=None):
        """What is dropped may be NaN, if there is a spelling of `dropped`."""
        totals = [f"sum({kept})", f"sum(where({kept}, 1, 0))"]
        forms = [f"where({kept}, {{}}, 0)"]
        if dropped:
            totals += [
                f"sum(1 - {dropped})",
                *([f"width(x) - sum({dropped})"] if self.width else []),
            ]
            forms.append(f"where({dropped}, 0, {{}})")
        total, form = self.pick(*totals), self.pick(*forms)
        return lambda a: self.over(f"sum({form.format(a)})", total)

    def variance(self, average):
        """Raw moments are rewritten only where their totals are the weights' own."""
        mean = average("x")
        centered = average(self.square(self.minus("x", mean)))
        if self.width:
            return centered
        return self.pick(centered, self.minus(average(self.square("x")), self.square(mean)))

    def logsumexp(self):
        odds = f"exp({self.minus('x', 'max(x)')})"
        return self.pick(
            "logsumexp(x)", self.plus("max(x)", f"log(sum({odds}))"), "log(sum(exp(x)))"
        )

    def softmax(self):
        odds = f"exp({self.minus('x', 'max(x)')})"
        return self.pick(
            "softmax(x)",
            "exp(log_softmax(x))",
            self.over(odds, f"sum({odds})"),
            self.over("exp(x)", "sum(exp(x))"),
            f"exp({self.minus('x', self.logsumexp())})",
        )

    def log_softmax(self):
        odds = f"exp({self.minus('x', 'max(x)')})"
        rest = f"log(sum({odds}))"
        return self.pick(
            f"log({self.softmax()})",
            self.minus("x", self.logsumexp()),
            self.minus(self.minus("x", rest), "max(x)"),
            self.minus(f"log({odds})", rest),
        )
