from route_planner import length


def test_standing_still_costs_nothing():
    assert length([(1, 1)]) == 0


def test_a_corner_counts_both_legs():
    assert length([(0, 0), (3, 0), (3, 4)]) == 7
