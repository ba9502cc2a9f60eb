# Optimal values, accurate relative to their own size, and the policy that follows from them.

cdef inline double pair_value(Model model, const double* values, double gamma, i32 pair, double toll) noexcept nogil:
    """The value of a pair if every move pays `toll` less."""
    cdef double ahead = 0
    cdef i32 outcome
    if model.deterministic:
        return model.mean_reward[pair] - toll + gamma * values[model.next_state[pair]]
    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
        ahead += model.probability[outcome] * values[model.next_state[outcome]]
    return model.mean_reward[pair] - toll + gamma * ahead


cdef double careful_value(Model model, const double* values, double gamma, i32 pair) noexcept nogil:
    """The value of a pair, or 0 if it is only what rounding leaves of gains and losses that cancel."""
    cdef double value = pair_value(model, values, gamma, pair, 0), size = fabs(model.mean_reward[pair])
    cdef i32 outcome
    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
        size += gamma * model.probability[outcome] * fabs(values[model.next_state[outcome]])
    return value if fabs(value) > 1e-11 * size else 0


cdef double careful_best(Model model, const double* values, double gamma, i32 first, i32 end) noexcept nogil:
    cdef double best = -INFINITY
    cdef i32 pair
    for pair in range(first, end):
        best = max(best, careful_value(model, values, gamma, pair))
    return best


cdef inline double state_value(Model model, const double* values, double gamma, i32 state) noexcept nogil:
    cdef double best = -INFINITY
    cdef i32 pair, first = model.first_pair[state], end = model.first_pair[state + 1]
    if model.deterministic:  # the same loop twice, so that the compiler drops the test from both
        for pair in range(first, end):
            best = max(best, pair_value(model, values, gamma, pair, 0))
    else:
        for pair in range(first, end):
            best = max(best, pair_value(model, values, gamma, pair, 0))
    if fabs(best) < model.faint:
        best = careful_best(model, values, gamma, first, end)
    return best if fabs(best) > NEGLIGIBLE else 0


def worst_best_reward(Model model not None):
    """The highest expected reward that can be had in every non-terminal state, and at most 0."""
    cdef double worst = 0, best
    cdef i32 state, pair
    if min(model.step_rewards[0], model.end_rewards[0]) >= 0:
        return 0.0
    for state in range(model.n_states):
        if not model.terminal[state]:
            best = -INFINITY
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                best = max(best, model.mean_reward[pair])
            worst = min(worst, best)
    return worst


def iterate_values(Model model not None, double gamma, double[::1] values not None, double slack, double max_work):
    """Raise `values` from a lower bound, in place, until no backup gains more than `slack` and rounding.

    Returns False if it has given up after `max_work` outcomes.

    Gauss-Seidel outwards from the goals, over the states whose successors have changed. A sweep reaches only one
    move further than the last, so states settle before far ones build on them, and the work stays in the cache.
    """
    cdef i32 n = model.n_states, state, i, j, place, count
    cdef Predecessors before = Predecessors(model)
    cdef i32[::1] rank = np.empty(n, np.int32), order = np.empty(n, np.int32)
    cdef i32[::1] first = before.first, source = before.source
    cdef u8[::1] stale = np.ones(n, np.uint8)
    cdef i32 low = 0, high = 0, seen = 0, next_low, next_high  # all stale ranks below `seen` are in [low, high)
    cdef const u8* found
    cdef double value
    cdef i64 work = 0, done = 0, cost = 4 + model.next_state.shape[0] // n
    with nogil:
        count = before.search(model.goal, rank, order)
        for state in range(n):
            if rank[state] < 0:
                order[count] = state
                count += 1
        for i in range(n):
            rank[order[i]], stale[i] = i, not model.terminal[order[i]]
        for j in range(first[n]):
            source[j] = rank[source[j]]

        while (low < high or seen < n) and done * cost <= max_work:
            if low >= high:
                low, high = seen, seen + 1
            i, seen, next_low, next_high = min(low, seen), max(seen, high), n, 0
            while i < high:
                if not stale[i]:
                    found = <const u8*>memchr(&stale[i], 1, high - i)
                    if found == NULL:
                        break
                    i = found - &stale[0]
                state, stale[i] = order[i], False
                i += 1
                value = state_value(model, &values[0], gamma, state)
                if value - values[state] > 1e-14 * fabs(value) + slack:
                    values[state] = value
                    for j in range(first[state], first[state + 1]):
                        place = source[j]
                        stale[place], next_low, next_high = True, min(next_low, place), max(next_high, place + 1)
                done += 1
                if done & 1023 == 0:
                    breathe(&work, 1024 * cost)
            low, high = next_low, next_high
    return low >= high and seen == n


def values_within(Model model not None, double gamma, i32 moves):
    """The optimal values when only `moves` moves remain."""
    cdef double[::1] values = np.zeros(model.n_states), earlier = np.zeros(model.n_states)
    cdef i32 state
    cdef bint changed = True
    cdef i64 work = 0
    while moves > 0 and changed:
        values, earlier, changed, moves = earlier, values, False, moves - 1
        with nogil:
            for state in range(model.n_states):
                if not model.terminal[state]:
                    values[state] = state_value(model, &earlier[0], gamma, state)
                    changed |= values[state] != earlier[state]
                breathe(&work, model.most_pairs + model.most_outcomes)
    return np.asarray(values)


def pair_values(Model model not None, double gamma, const double[::1] values not None):
    """The value of each pair; 0 in terminal states."""
    result = np.zeros(model.n_pairs)
    cdef double[::1] q = result
    cdef i32 state, pair
    with nogil:
        for state in range(model.n_states):
            if not model.terminal[state]:
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    q[pair] = careful_value(model, &values[0], gamma, pair)
    return result


def best_pairs(Model model not None, const double[::1] q not None):
    """Whether each pair ties for the best of its state."""
    result = np.empty(model.n_pairs, np.bool_)
    cdef u8[::1] tied = result
    cdef i32 state, pair
    cdef double best
    with nogil:
        for state in range(model.n_states):
            best = -INFINITY
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                best = max(best, q[pair])
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                tied[pair] = q[pair] >= best - TIE * fabs(best)
    return result


def shortest_policy(Model model not None, const u8[::1] tied not None, const i32[::1] steps not None):
    """An action for each state among its `tied` pairs: one that can lower `steps`, and lowers them most on average.

    Where `steps` is -1, or one of its two origins 0 and n_states, it is the one that pays most.
    A state without actions gets -1.
    """
    result = np.full(model.n_states, -1, np.int32)
    cdef i32[::1] policy = result
    cdef i32 state, pair, outcome, ahead
    cdef double cost, least
    cdef bint closer
    with nogil:
        for state in range(model.n_states):
            least = INFINITY
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                if not tied[pair]:
                    continue
                cost, closer = -model.mean_reward[pair], True
                if steps[state] > 0 and steps[state] != model.n_states:
                    cost, closer = 0, False
                    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                        ahead = steps[model.next_state[outcome]]
                        cost += model.probability[outcome] * (ahead if ahead >= 0 else 2.0 * model.n_states)
                        closer |= 0 <= ahead < steps[state]
                if closer and cost < least:
                    least, policy[state] = cost, model.action[pair]
    return result
