# New pairs as weighted mixtures of a model's pairs: the one step behind quotients and policies' chains.

@cython.final
cdef class OutcomeArrays:
    """The outcome arrays of an MDP, while a kernel fills them in."""
    cdef i32[::1] first_outcome, next_state
    cdef double[::1] probability, reward

    def __init__(self, i64 n_pairs, i64 most_outcomes):
        self.first_outcome = np.zeros(n_pairs + 1, np.int32)
        self.next_state = np.empty(most_outcomes, np.int32)
        self.probability = np.empty(most_outcomes)
        self.reward = np.zeros(most_outcomes)

    cdef inline void put(self, i64 outcome, i32 next_state, double probability, double reward) noexcept nogil:
        self.next_state[outcome] = next_state
        self.probability[outcome] = probability
        if reward != 0:  # pages of zeros that are never written take no memory
            self.reward[outcome] = reward

    cdef dict finish(self):
        """The arrays by the names of an MDP's fields, cut to the outcomes that the pairs own, and read-only."""
        for array in (self.first_outcome.base, self.next_state.base, self.probability.base, self.reward.base):
            array.flags.writeable = False
        cdef i32 count = self.first_outcome[self.first_outcome.shape[0] - 1]
        return {
            "first_outcome": self.first_outcome.base,
            "next_state": self.next_state.base[:count],
            "probability": self.probability.base[:count],
            "reward": self.reward.base[:count],
        }


def blend(
    Model model not None, const i32[::1] first_source not None, const i32[::1] source not None,
    const double[::1] weight, const i32[::1] labels,
):
    """The outcome arrays of new pairs. Pair i mixes source[first_source[i]:first_source[i + 1]] by `weight`.

    Next states are mapped through `labels` and sorted; outcomes that agree in next state and reward are merged.
    """
    cdef i32 n_new = first_source.shape[0] - 1
    cdef bint weighted = weight is not None
    cdef bint relabelled = labels is not None
    cdef i32 new, i, outcome, target
    cdef i64 size, k
    cdef i64 total = 0
    cdef i64 largest = 1
    for new in range(n_new):
        size = 0
        for i in range(first_source[new], first_source[new + 1]):
            if not 0 <= source[i] < model.n_pairs:
                raise InputError(f"there is no pair {source[i]}")
            size += model.first_outcome[source[i] + 1] - model.first_outcome[source[i]]
        total += size
        largest = max(largest, size)
    if total >= 1 << 31:
        raise LimitError(f"{total:,} outcomes are more than the limit of 2**31")

    cdef OutcomeArrays result = OutcomeArrays(n_new, total)
    cdef SortItem[::1] items = np.empty(largest, SORT_ITEM)  # as (next state, reward, place in `masses`)
    cdef double[::1] masses = np.empty(largest)
    cdef double mass, total_mass
    cdef i64 count = 0
    cdef i64 work = 0
    with nogil:
        for new in range(n_new):
            size = 0
            total_mass = 0
            for i in range(first_source[new], first_source[new + 1]):
                model.prefetch_pairs(&source[i], first_source[n_new] - i)
                for outcome in range(model.first_outcome[source[i]], model.first_outcome[source[i] + 1]):
                    mass = model.probability[outcome] * (weight[i] if weighted else 1.0)
                    if mass > 0:
                        target = model.next_state[outcome]
                        items[size] = SortItem(labels[target] if relabelled else target, model.reward[outcome], size)
                        masses[size] = mass
                        total_mass += mass
                        size += 1
            sort_items(&items[0], size)
            for k in range(size):
                if k and compare_items(&items[k - 1], &items[k]) == 0:
                    result.probability[count - 1] += masses[items[k].index]
                else:
                    result.put(count, <i32>items[k].key, masses[items[k].index], items[k].value)
                    count += 1
            for k in range(result.first_outcome[new], count):
                result.probability[k] /= total_mass
            result.first_outcome[new + 1] = count
            poll_interrupt(&work, 4 * size)
    return result.finish()
