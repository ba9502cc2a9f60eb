# The steps of policy iteration. A policy is a pair for each state, or -1 where nothing more is earned.
#
# Where a chain mixes slowly, a state's value is nearly that of its successors. So these kernels add up differences
# of values and chances of leaving, and never subtract a chance of staying from 1.

cdef struct Gain:
    double amount  # the value of a pair, less that of its state
    double noise  # what rounding can make of it


cdef inline Gain pair_gain(Model model, const double* values, double gamma, i32 state, i32 pair) noexcept nogil:
    cdef double own = values[state]
    cdef double change = 0
    cdef double size = 0
    cdef i32 outcome, target
    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
        target = model.next_state[outcome]
        if target != state:
            change += model.probability[outcome] * (values[target] - own)
            size += model.probability[outcome] * (fabs(values[target]) + fabs(own))
    size = fabs(model.mean_reward[pair]) + (1 - gamma) * fabs(own) + gamma * size
    return Gain(model.mean_reward[pair] - (1 - gamma) * own + gamma * change, 1e-14 * size + NEGLIGIBLE)


def policy_system(Model model not None, double gamma, const i32[::1] policy not None):
    """The matrix I - gamma P of a policy, as the entries, columns and offsets of its rows."""
    cdef i32 state, outcome, target, diagonal
    cdef i64 most = model.n_states
    for state in range(model.n_states):
        if policy[state] >= 0:
            most += model.count_outcomes(policy[state])
    if most >= 1 << 31:
        raise LimitError(f"a policy with {most:,} outcomes is past the limit of 2**31")
    cdef double[::1] entry = np.empty(most)
    cdef i32[::1] column = np.empty(most, np.int32)
    cdef i32[::1] first = np.zeros(model.n_states + 1, np.int32)
    cdef i32 count = 0
    with nogil:
        for state in range(model.n_states):
            diagonal = count
            column[diagonal] = state
            entry[diagonal] = 1
            count += 1
            if policy[state] >= 0:
                entry[diagonal] = 1 - gamma
                for outcome in range(model.first_outcome[policy[state]], model.first_outcome[policy[state] + 1]):
                    target = model.next_state[outcome]
                    if target == state:
                        continue
                    entry[diagonal] += gamma * model.probability[outcome]
                    if policy[target] >= 0:
                        column[count] = target
                        entry[count] = -gamma * model.probability[outcome]
                        count += 1
            first[state + 1] = count
    return entry.base[:count], column.base[:count], first.base


def policy_residuals(Model model not None, double gamma, const i32[::1] policy, const double[::1] values not None):
    """By how much one move of `policy` would raise each value, and the most that this is in units of rounding."""
    cdef double[::1] residual = np.zeros(model.n_states)
    cdef double worst = 0
    cdef Gain gain
    cdef i32 state
    with nogil:
        for state in range(model.n_states):
            if policy[state] >= 0:
                gain = pair_gain(model, &values[0], gamma, state, policy[state])
                residual[state] = gain.amount
                worst = max(worst, fabs(gain.amount) / gain.noise)
    return residual.base, worst


def improve_policy(Model model not None, double gamma, const i32[::1] policy, const double[::1] values not None):
    """A greedy policy for `values`, which departs from `policy` only for more than rounding; from none if None."""
    cdef i32[::1] improved = np.full(model.n_states, -1, np.int32)
    cdef Gain gain
    cdef double to_beat
    cdef i32 state, pair
    cdef i64 work = 0
    with nogil:
        for state in range(model.n_states):
            if model.terminal[state]:
                continue
            to_beat = -INFINITY
            if policy is not None:
                improved[state] = policy[state]
                to_beat = -values[state]
                if policy[state] >= 0:
                    gain = pair_gain(model, &values[0], gamma, state, policy[state])
                    to_beat = gain.amount + gain.noise
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                gain = pair_gain(model, &values[0], gamma, state, pair)
                if gain.amount - gain.noise > to_beat:
                    improved[state] = pair
                    to_beat = gain.amount
            poll_interrupt(&work, model.most_outcomes)
    return improved.base


def measure_width(Model model not None):
    """The most states at one distance from another, by moves in either direction, and the number of hubs.

    Factorising costs about the cube of that width. A hub, such as a start that many moves return to, is left out of
    the search, since it is eliminated last.
    """
    cdef Predecessors before = Predecessors(model)
    cdef u8[::1] seen = np.array(model.terminal)
    cdef i64 hub_degree = 1000 + 40 * (model.next_state.shape[0] // model.n_states)
    cdef i64 degree
    cdef i32 hubs = 0
    cdef i32[::1] queue = np.empty(model.n_states, np.int32)
    cdef i32 count = 0
    cdef i32 head = 0
    cdef i32 widest = 0
    cdef i32 root, level_end, state, i
    with nogil:
        for state in range(model.n_states):
            degree = before.first[state + 1] - before.first[state]
            degree += model.outcomes_from(state + 1) - model.outcomes_from(state)
            if degree > hub_degree and not seen[state]:
                seen[state] = True
                hubs += 1
        for root in range(model.n_states):
            count = enqueue_unseen(root, &seen[0], &queue[0], count)
            while head < count:
                level_end = count
                widest = max(widest, level_end - head)
                while head < level_end:
                    state = queue[head]
                    head += 1
                    for i in range(model.outcomes_from(state), model.outcomes_from(state + 1)):
                        count = enqueue_unseen(model.next_state[i], &seen[0], &queue[0], count)
                    for i in range(before.first[state], before.first[state + 1]):
                        count = enqueue_unseen(before.source[i], &seen[0], &queue[0], count)
    return widest + hubs, hubs


cdef inline i32 enqueue_unseen(i32 state, u8* seen, i32* queue, i32 count) noexcept nogil:
    if seen[state]:
        return count
    seen[state] = True
    queue[count] = state
    return count + 1


def prune_dead_ends(Model model not None, pairs, const i32[::1] pair_state, const i32[::1] outcome_pair):
    """Those of the mask `pairs` that cannot lead to another state from which none of them leads on."""
    result = np.array(pairs)
    cdef u8[::1] kept = result
    cdef u8[::1] leads_on = np.zeros(model.n_pairs, np.uint8)
    cdef i32[::1] ways_on = np.zeros(model.n_states, np.int32)
    cdef i32[::1] dead_ends = np.empty(model.n_states, np.int32)
    cdef i32[::1] first_arrival, arrival
    cdef i32 count = 0
    cdef i32 state, pair, i
    first_arrival, arrival = group_by(model.next_state, model.n_states)
    with nogil:
        for i in range(model.next_state.shape[0]):
            pair = outcome_pair[i]
            if kept[pair] and not leads_on[pair] and model.next_state[i] != pair_state[pair]:
                leads_on[pair] = True
                ways_on[pair_state[pair]] += 1
        for state in range(model.n_states):
            if not ways_on[state]:
                dead_ends[count] = state
                count += 1
        while count:
            count -= 1
            state = dead_ends[count]
            for i in range(first_arrival[state], first_arrival[state + 1]):
                pair = outcome_pair[arrival[i]]
                if kept[pair] and pair_state[pair] != state:
                    kept[pair] = False
                    ways_on[pair_state[pair]] -= 1
                    if not ways_on[pair_state[pair]]:
                        dead_ends[count] = pair_state[pair]
                        count += 1
    return result
