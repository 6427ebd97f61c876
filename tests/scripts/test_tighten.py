"""The rewriting of Verilator's C++ changes only what it is sure of."""

import unittest

from splitting.tighten import tightened


def spelt_out(pattern: str, words: range) -> str:
    """As Verilator does, with a line break in each statement."""
    lines = (pattern.format(f"{word}U", f"{word + 1}U") for word in words)
    return "".join(line.replace(" = ", " \n    = ") + "\n" for line in lines)


def parity(mask: str, words: tuple[int, ...] = (0, 1, 2, 3)) -> str:
    terms = (f"(V__ConstPool__{mask}[{word}U] & beat[{word}U])" for word in words)
    return f"VL_REDXOR_32(({' ^ '.join(terms)}))"


class Runs(unittest.TestCase):
    def test_a_copy_becomes_one_call(self) -> None:
        self.assertEqual(
            tightened(spelt_out("a[2U][{0}] = vlSelf->b[{1}];", range(5))),
            "mrc::sim::copy_elements<5>(&a[2U][0U], &vlSelf->b[1U]);\n",
        )

    def test_a_column_is_not_copied_as_a_row(self) -> None:
        self.assertNotIn("copy_elements", tightened(spelt_out("a[{0}] = b[{0}][0U];", range(4))))

    def test_a_value_that_reads_itself_keeps_its_order(self) -> None:
        self.assertEqual(
            tightened(spelt_out("a[{0}] = a[1U];", range(4))),
            "for (size_t mrc_i = 0; mrc_i < 4; ++mrc_i) a[0 + mrc_i] = a[1];\n",
        )
        self.assertNotIn("copy_elements", tightened(spelt_out("a[{1}] = a[{0}];", range(4))))

    def test_a_loop_leaves_the_odd_words_after_it(self) -> None:
        self.assertEqual(
            tightened(spelt_out("a[{0}] = (~ b[{0}]);", range(5))).splitlines(),
            [
                "#pragma GCC ivdep",
                "for (size_t mrc_i = 0; mrc_i < 4; ++mrc_i) a[0 + mrc_i] = (~ b[0 + mrc_i]);",
                "a[4U] = (~ b[4U]);",
            ],
        )


class Parities(unittest.TestCase):
    def test_neighbours_share_one_call(self) -> None:
        text = tightened(f"x = {parity('A')};\ny = {parity('B')};\n")
        self.assertEqual(text.count("parities<4>(&beat[0], mrc_masks)"), 1)
        self.assertIn("{&V__ConstPool__A[0], &V__ConstPool__B[0]}", text)
        self.assertIn("x = mrc_parities[0];\ny = mrc_parities[1];", text)

    def test_a_change_of_the_value_parts_them(self) -> None:
        text = tightened(f"x = {parity('A')};\nbeat[0U] = {parity('B')};\ny = {parity('C')};\n")
        self.assertEqual(text.count("parities<4>"), 2)
        self.assertIn(f"beat[0U] = {parity('B')};", text)

    def test_other_sums_are_left_alone(self) -> None:
        for other in (parity("A", (0, 1, 2, 4)), parity("A").replace("^", "|", 1)):
            self.assertEqual(tightened(f"x = {other};\n"), f"x = {other};\n")


class Conditions(unittest.TestCase):
    def test_a_whole_condition_is_called_unlikely(self) -> None:
        self.assertEqual(tightened("if ((a\n & b)) {\n"), "if (VL_UNLIKELY(((a & b)))) {\n")

    def test_one_that_opens_a_lambda_is_left_alone(self) -> None:
        text = "if (([&]() {\nx = y;\n}(), x)) {\n"
        self.assertEqual(tightened(text), text)
