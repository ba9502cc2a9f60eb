# The abstract actions of a partition, and how each state plays them.

def abstract_pairs(Model model not None, const i32[::1] block not None, i32 n_blocks):
    """Number the distinct signatures of each non-terminal block, in order of first appearance.

    Returns each block's offsets into the abstract pairs; the first ground pair with each signature; each ground
    pair's abstract pair (-1 in terminal states); and the first abstract pair that each state lacks, or -1.
    """
    cdef i32[::1] first = np.zeros(n_blocks + 1, np.int32)
    cdef i32[::1] example = np.empty(model.n_pairs, np.int32)
    cdef i32[::1] abstract = np.full(model.n_pairs + 1, -1, np.int32)
    cdef i32[::1] lacking = np.full(model.n_states, -1, np.int32)
    cdef i32[::1] last_seen_in = np.full(model.n_pairs + 1, -1, np.int32)  # by abstract pair: a state that has it
    cdef i32[::1] first_member, members
    cdef SignatureHasher hasher = SignatureHasher(model, block)
    cdef u64[::1] signature = np.empty(model.n_pairs + 1, np.uint64)
    cdef Numbering signatures = Numbering()
    cdef i32 current, i, state, pair, n_known, number
    cdef i64 work = 0
    first_member, members = group_by(block, n_blocks)
    with nogil:
        # In the order of memory, since a block's members may be scattered.
        for state in range(model.n_states):
            if not model.terminal[state]:
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    signature[pair] = hasher.signature(pair)
                poll_interrupt(&work, 4 * (model.outcomes_from(state + 1) - model.outcomes_from(state)))
        for current in range(n_blocks):
            signatures.clear()
            for i in range(first_member[current], first_member[current + 1]):
                if i + 16 < model.n_states:
                    prefetch(&model.first_pair[members[i + 16]])
                    prefetch(&signature[model.first_pair[members[i + 8]]])
                    prefetch(&abstract[model.first_pair[members[i + 8]]])
                state = members[i]
                if model.terminal[state]:
                    continue
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    n_known = signatures.count
                    number = signatures.number(signature[pair])
                    abstract[pair] = first[current] + number
                    last_seen_in[abstract[pair]] = state
                    if number == n_known:
                        example[abstract[pair]] = pair
                # If it has all signatures so far, this is the next to appear, should there be one.
                lacking[state] = first[current]
                while last_seen_in[lacking[state]] == state:
                    lacking[state] += 1
                poll_interrupt(&work, 32)
            first[current + 1] = first[current] + signatures.count
            for i in range(first_member[current], first_member[current + 1]):
                if lacking[members[i]] == first[current + 1]:
                    lacking[members[i]] = -1
    return first.base, example.base[:first[n_blocks]], abstract.base[:model.n_pairs], lacking.base


def translate_pairs(
    Model model not None, const i32[::1] abstract not None, const i32[::1] leader not None,
    const i32[::1] first not None,
):
    """For each action of each state's leader, the action and the state's own pair with the same signature."""
    cdef i32[::1] action = np.empty(first[model.n_states], np.int32)
    cdef i32[::1] played = np.empty(first[model.n_states], np.int32)
    cdef i32 state, leaders_pair, own_pair
    cdef i32 at = 0
    cdef i64 work = 0
    with nogil:
        for state in range(model.n_states):
            for leaders_pair in range(model.first_pair[leader[state]], model.first_pair[leader[state] + 1]):
                if leader[state] == state:
                    own_pair = leaders_pair
                else:
                    own_pair = model.find_pair(state, model.action[leaders_pair])
                if own_pair < 0 or abstract[own_pair] != abstract[leaders_pair]:
                    own_pair = model.first_pair[state]
                    while abstract[own_pair] != abstract[leaders_pair]:
                        own_pair += 1
                action[at] = model.action[leaders_pair]
                played[at] = own_pair
                at += 1
                poll_interrupt(&work, model.most_pairs)
    return action.base, played.base
