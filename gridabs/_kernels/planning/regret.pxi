# What a policy loses from the start: the gaps of the pairs that it plays, each weighted by its discounted visits.
#
# The start's chance is pushed forwards through the policy. What has been pushed has added its gaps, and what has not
# can lose at most its stake. So the bounds close after a few moves for a poor policy, however large the model is.

def regret_bounds(
    Model model not None, const u8[::1] played not None, const double[::1] start not None,
    const double[::1] gap not None, const double[::1] stake not None, double small, double large, double precision,
    double max_work,
):
    """Bounds on the regret of drawing uniformly among the `played` pairs. `stake` is the most that a state can lose.

    It stops once they lie at most at `small`, above `large`, or within `precision` of each other relative to their
    size; or after `max_work` transitions.
    """
    cdef double[::1] mass = np.zeros(model.n_states)
    cdef u8[::1] seen = np.zeros(model.n_states, np.uint8)
    cdef i32[::1] reached = np.empty(model.n_states + 1, np.int32)
    cdef i32 count = model.starts.shape[0]
    cdef i32 i, state, pair, outcome, target, choices
    cdef double regret = 0
    cdef double at_stake, worth_pushing, share
    cdef i64 visited = 0
    cdef i64 polled = 0
    cdef i64 work = 0
    with nogil:
        for i in range(count):
            state = model.starts[i]
            reached[i] = state
            seen[state] = True
            mass[state] = start[state]
        while True:
            if count > 10_000 + model.n_states // 16:  # from here on, go in the arrays' order to spare the cache
                count = 0
                for state in range(model.n_states):
                    reached[count] = state
                    count += seen[state]
            at_stake = 0
            for i in range(count):
                at_stake += mass[reached[i]] * stake[reached[i]]
            if regret > large or regret + at_stake <= small or at_stake <= precision * regret or visited > max_work:
                break
            worth_pushing = at_stake / (8.0 * count)
            visited += count
            i = 0
            while i < count and regret <= large:  # the list grows meanwhile, so one pass can go all the way
                state = reached[i]
                i += 1
                if mass[state] * stake[state] < worth_pushing or model.terminal[state]:
                    continue
                choices = 0
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    choices += played[pair]
                share = mass[state] / choices
                mass[state] = 0
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    if not played[pair]:
                        continue
                    regret += share * gap[pair]
                    visited += model.count_outcomes(pair)
                    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                        target = model.next_state[outcome]
                        mass[target] += share * model.gamma * model.probability[outcome]
                        if not seen[target]:
                            seen[target] = True
                            reached[count] = target
                            count += 1
            poll_interrupt(&work, visited - polled)
            polled = visited
    return regret, regret + at_stake
