# New pairs as weighted mixtures of a model's pairs: the one step behind quotients and policies' chains.

def blend(
    Model model not None, const i32[::1] first_source not None, const i32[::1] source not None,
    const double[::1] weight, const i32[::1] labels,
):
    """The outcome arrays of new pairs. Pair i mixes source[first_source[i]:first_source[i + 1]] by `weight`.

    Next states are mapped through `labels` and sorted; outcomes that agree in next state and reward are merged.
    """
    cdef i32 n_new = first_source.shape[0] - 1, new, i, outcome, target
    cdef i64 size, total = 0, largest = 1, count = 0, k, work = 0
    cdef bint weighted = weight is not None, relabelled = labels is not None
    cdef double mass
    for new in range(n_new):
        size = 0
        for i in range(first_source[new], first_source[new + 1]):
            if not 0 <= source[i] < model.n_pairs:
                raise InputError(f"there is no pair {source[i]}")
            size += model.first_outcome[source[i] + 1] - model.first_outcome[source[i]]
        total, largest = total + size, max(largest, size)
    if total >= 1 << 31:
        raise LimitError(f"{total:,} outcomes are more than the limit of 2**31")

    first_array, next_array = np.zeros(n_new + 1, np.int32), np.empty(total, np.int32)
    probability_array, reward_array = np.empty(total), np.zeros(total)
    cdef i32[::1] first_outcome = first_array, next_state = next_array
    cdef double[::1] probability = probability_array, reward = reward_array
    cdef Entry[::1] entries = np.empty(largest, ENTRY)
    with nogil:
        for new in range(n_new):
            size, mass = 0, 0
            for i in range(first_source[new], first_source[new + 1]):
                for outcome in range(model.first_outcome[source[i]], model.first_outcome[source[i] + 1]):
                    target = model.next_state[outcome]
                    entries[size].key = labels[target] if relabelled else target
                    entries[size].reward = model.reward[outcome]
                    entries[size].mass = model.probability[outcome] * (weight[i] if weighted else 1.0)
                    mass += entries[size].mass
                    size += entries[size].mass > 0
            sort_entries(&entries[0], size)
            for k in range(size):
                if k and compare_entries(&entries[k - 1], &entries[k]) == 0:
                    probability[count - 1] += entries[k].mass
                    continue
                next_state[count], probability[count] = <i32>entries[k].key, entries[k].mass
                if entries[k].reward != 0:  # pages of zeros that are never written take no memory
                    reward[count] = entries[k].reward
                count += 1
            for k in range(first_outcome[new], count):
                probability[k] /= mass
            first_outcome[new + 1] = count
            breathe(&work, 4 * size)
    return {
        "first_outcome": first_array,
        "next_state": next_array[:count],
        "probability": probability_array[:count],
        "reward": reward_array[:count],
    }
