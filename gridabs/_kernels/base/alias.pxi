# Alias tables (Walker 1977; Vose 1991), which draw among many outcomes in constant time.

cdef enum:
    FEW_OUTCOMES = 16  # if no pair has more, they are quicker to scan


cdef struct Alias:
    u32 share  # of this cell, out of 2**32, that stands for its own outcome
    i32 other  # the outcome that has the rest

ALIAS = np.dtype([("share", np.uint32), ("other", np.int32)])


cdef Alias[::1] alias_tables(const i32[::1] first_outcome, const double[::1] probability, i32 most_outcomes):
    """One cell for each outcome."""
    cdef Alias[::1] cells = np.zeros(probability.shape[0], ALIAS)
    cdef double[::1] weight = np.empty(most_outcomes)
    cdef i32[::1] stacks = np.empty(most_outcomes, np.int32)  # light cells from the front, heavy ones from the back
    cdef i32 pair, first, count, i, n_light, first_heavy, light, heavy
    for pair in range(first_outcome.shape[0] - 1):
        first = first_outcome[pair]
        count = first_outcome[pair + 1] - first
        n_light = 0
        first_heavy = count
        for i in range(count):
            weight[i] = probability[first + i] * count
            cells[first + i].other = first + i
            if weight[i] < 1:
                stacks[n_light] = i
                n_light += 1
            else:
                first_heavy -= 1
                stacks[first_heavy] = i
        while n_light and first_heavy < count:
            light = stacks[n_light - 1]
            heavy = stacks[first_heavy]
            cells[first + light] = Alias(<u32>(weight[light] * 4294967296.0), first + heavy)
            weight[heavy] = max(weight[heavy] - (1 - weight[light]), 0.0)
            if weight[heavy] < 1:
                stacks[n_light - 1] = heavy
                first_heavy += 1
            else:
                n_light -= 1
    return cells
