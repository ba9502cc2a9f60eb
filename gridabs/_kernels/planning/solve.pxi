# Optimal values, accurate relative to their own size, and the policy that follows from them.

cdef enum:
    DENSE = 200  # outcomes a state


cdef inline double pair_value(Model model, const double* values, double gamma, i32 pair, double shift) noexcept nogil:
    """The value of a pair if every move pays `shift` less."""
    cdef double ahead = 0
    cdef i32 outcome
    if model.deterministic:
        return model.mean_reward[pair] - shift + gamma * values[model.next_state[pair]]
    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
        ahead += model.probability[outcome] * values[model.next_state[outcome]]
    return model.mean_reward[pair] - shift + gamma * ahead


cdef double denoised_value(Model model, const double* values, double gamma, i32 pair) noexcept nogil:
    """The value of a pair, or 0 if it is only what rounding leaves of gains and losses that cancel."""
    cdef double value = pair_value(model, values, gamma, pair, 0)
    cdef double size = fabs(model.mean_reward[pair])
    cdef i32 outcome
    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
        size += gamma * model.probability[outcome] * fabs(values[model.next_state[outcome]])
    return value if fabs(value) > 1e-11 * size else 0


cdef double best_denoised_value(Model model, const double* values, double gamma, i32 first, i32 end) noexcept nogil:
    cdef double best = -INFINITY
    cdef i32 pair
    for pair in range(first, end):
        best = max(best, denoised_value(model, values, gamma, pair))
    return best


cdef inline double state_value(Model model, const double* values, double gamma, i32 state) noexcept nogil:
    cdef double best = -INFINITY
    cdef i32 first = model.first_pair[state]
    cdef i32 end = model.first_pair[state + 1]
    cdef i32 pair
    if model.deterministic:  # the same loop twice, so that the compiler drops the test from both
        for pair in range(first, end):
            best = max(best, pair_value(model, values, gamma, pair, 0))
    else:
        for pair in range(first, end):
            best = max(best, pair_value(model, values, gamma, pair, 0))
    if fabs(best) < model.cancellation_bound:
        best = best_denoised_value(model, values, gamma, first, end)
    return best if fabs(best) > NEGLIGIBLE else 0


def worst_best_reward(Model model not None):
    """The highest expected reward that can be had in every non-terminal state, and at most 0."""
    cdef double worst = 0
    cdef double best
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


cdef bint sweep_in_order(Model model, double gamma, double[::1] values, double slack, double max_work) except -1:
    """As `iterate_values`, for a model in which a change soon reaches every state, so that no order is better.

    Where no episode ends, all values then rise together. The least that any has just gained is sure to come again,
    discounted, in every later sweep, and so is added at once (MacQueen 1966).
    """
    cdef bint never_ends = gamma < 1 and not np.any(model.terminal)
    cdef double[::1] earlier = np.array(values) if never_ends else values
    cdef bint changed = True
    cdef double visited = 0
    cdef double value, least_gain
    cdef i32 state
    cdef i64 work = 0
    with nogil:
        while changed and visited < max_work:
            changed = False
            least_gain = INFINITY
            for state in range(model.n_states):
                if model.terminal[state]:
                    continue
                value = state_value(model, &earlier[0], gamma, state)
                least_gain = min(least_gain, value - values[state])
                if is_gain(value, values[state], slack):
                    values[state] = value
                    changed = True
                poll_interrupt(&work, 4 + model.outcomes_from(state + 1) - model.outcomes_from(state))
            visited += 4.0 * model.n_states + model.next_state.shape[0]
            for state in range(model.n_states if never_ends and changed else 0):
                # A little less, so that rounding never carries a value past its optimum.
                values[state] += (1 - 1e-6) * max(least_gain, 0) * gamma / (1 - gamma)
                earlier[state] = values[state]
    return not changed


cdef inline bint is_gain(double value, double before, double slack) noexcept nogil:
    return value - before > 1e-14 * fabs(value) + slack


def iterate_values(Model model not None, double gamma, double[::1] values not None, double slack, double max_work):
    """Raise `values` from a lower bound, in place, until no backup gains more than `slack` and rounding.

    Returns False if it has given up after visiting `max_work` transitions.

    Gauss-Seidel outwards from the goals, over the states whose successors have changed. A sweep reaches only one
    move further than the last, so states settle before far ones build on them, and the work stays in the cache.
    """
    cdef i32 n_states = model.n_states
    if model.next_state.shape[0] > DENSE * <i64>n_states:
        return sweep_in_order(model, gamma, values, slack, max_work)
    cdef Predecessors before = Predecessors(model)
    cdef i32[::1] order = np.empty(n_states, np.int32)  # the states, nearest to a goal first
    cdef i32[::1] rank = np.empty(n_states, np.int32)  # order[rank[state]] == state
    cdef i32[::1] first = before.first
    cdef i32[::1] source_rank = before.source
    cdef u8[::1] stale = np.ones(n_states, np.uint8)  # by rank
    # Sweeps have reached the ranks below `seen`, and all stale ones among those are in [low, high).
    cdef i32 seen = 0
    cdef i32 low = 0
    cdef i32 high = 0
    cdef i32 state, i, j, count, next_low, next_high
    cdef const u8* next_stale
    cdef double value
    cdef double patience = max_work
    cdef i64 backups = 0
    cdef i64 work_per_backup = 4 + model.next_state.shape[0] // n_states
    cdef i64 work = 0
    with nogil:
        count = before.search(model.goal, rank, order)
        # In a model far wider than it is deep, this order jumps about in memory. It pays only if few sweeps are needed.
        if n_states > 10_000 and count > 25.0 * (rank[order[count - 1]] if count else 0) ** 2:
            patience = min(max_work, 8.0 * n_states * work_per_backup)
        for state in range(n_states):
            if rank[state] < 0:
                order[count] = state
                count += 1
        for i in range(n_states):
            rank[order[i]] = i
            stale[i] = not model.terminal[order[i]]
        for j in range(first[n_states]):
            source_rank[j] = rank[source_rank[j]]

        while (low < high or seen < n_states) and backups * work_per_backup <= patience:
            if low >= high:
                low = seen
                high = seen + 1
            i = min(low, seen)
            seen = max(seen, high)
            next_low = n_states
            next_high = 0
            while i < high:
                if not stale[i]:
                    next_stale = <const u8*>memchr(&stale[i], 1, high - i)
                    if next_stale == NULL:
                        break
                    i = next_stale - &stale[0]
                state = order[i]
                stale[i] = False
                i += 1
                value = state_value(model, &values[0], gamma, state)
                if is_gain(value, values[state], slack):
                    values[state] = value
                    for j in range(first[state], first[state + 1]):
                        next_low = min(next_low, source_rank[j])
                        next_high = max(next_high, source_rank[j] + 1)
                        stale[source_rank[j]] = True
                backups += 1
                if backups % 1024 == 0:
                    poll_interrupt(&work, 1024 * work_per_backup)
            low = next_low
            high = next_high
    if low >= high and seen == n_states:
        return True
    return sweep_in_order(model, gamma, values, slack, max_work - backups * work_per_backup)


def values_within(Model model not None, double gamma, i32 moves, final):
    """The optimal values when only `moves` moves remain, after which states have the values `final`."""
    cdef double[::1] values = np.array(final)
    cdef double[::1] earlier = np.zeros(model.n_states)
    cdef i32 state
    cdef bint changed = True
    cdef i64 work = 0
    while moves > 0 and changed:
        values, earlier = earlier, values
        changed = False
        moves -= 1
        with nogil:
            for state in range(model.n_states):
                if not model.terminal[state]:
                    values[state] = state_value(model, &earlier[0], gamma, state)
                    if values[state] != earlier[state]:
                        changed = True
                poll_interrupt(&work, model.most_pairs + model.most_outcomes)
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
                    q[pair] = denoised_value(model, &values[0], gamma, pair)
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
                cost = -model.mean_reward[pair]
                closer = True
                if steps[state] > 0 and steps[state] != model.n_states:
                    cost = 0
                    closer = False
                    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                        ahead = steps[model.next_state[outcome]]
                        cost += model.probability[outcome] * (ahead if ahead >= 0 else 2.0 * model.n_states)
                        if 0 <= ahead < steps[state]:
                            closer = True
                if closer and cost < least:
                    least = cost
                    policy[state] = model.action[pair]
    return result
