# The abstract actions of a partition, and how each state plays them.

def abstract_pairs(Model model not None, const i32[::1] block not None, i32 n_blocks):
    """Number the distinct signatures of each non-terminal block.

    Returns each block's offsets into the abstract pairs; the first ground pair with each signature; each ground
    pair's abstract pair (-1 in terminal states); and whether each state has all the signatures of its block.
    """
    first_array, example_array = np.zeros(n_blocks + 1, np.int32), np.empty(model.n_pairs, np.int32)
    abstract_array, whole_array = np.full(model.n_pairs, -1, np.int32), np.ones(model.n_states, np.bool_)
    cdef i32[::1] first = first_array, example = example_array, abstract = abstract_array
    cdef i32[::1] first_member, members, last_seen_in = np.empty(model.n_pairs, np.int32)
    cdef i32[::1] distinct = np.zeros(model.n_states, np.int32)
    cdef u8[::1] whole = whole_array
    cdef Signer signer = Signer(model, block)
    cdef Numbering signatures = Numbering()
    cdef i32 b, i, state, pair, known, number
    cdef i64 work = 0
    first_member, members = group_by(block, n_blocks)
    with nogil:
        for b in range(n_blocks):
            signatures.clear()
            for i in range(first_member[b], first_member[b + 1]):
                state = members[i]
                if model.terminal[state]:
                    continue
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    known = signatures.count
                    number = signatures.number(signer.sign(pair))
                    abstract[pair] = first[b] + number
                    if number == known:
                        example[first[b] + number], last_seen_in[number] = pair, -1
                    distinct[state] += last_seen_in[number] != state
                    last_seen_in[number] = state
                breathe(&work, 32)
            for i in range(first_member[b], first_member[b + 1]):
                whole[members[i]] = distinct[members[i]] == signatures.count
            first[b + 1] = first[b] + signatures.count
    return first_array, example_array[:first[n_blocks]], abstract_array, whole_array


def translate_pairs(
    Model model not None, const i32[::1] abstract not None, const i32[::1] leader not None,
    const i32[::1] first not None,
):
    """For each action of each state's leader, the action and the state's own pair with the same signature."""
    action_array, played_array = np.empty(first[model.n_states], np.int32), np.empty(first[model.n_states], np.int32)
    cdef i32[::1] action = action_array, played = played_array
    cdef i32 state, led, own, at = 0
    cdef i64 work = 0
    with nogil:
        for state in range(model.n_states):
            for led in range(model.first_pair[leader[state]], model.first_pair[leader[state] + 1]):
                own = led if leader[state] == state else model.find_pair(state, model.action[led])
                if own < 0 or abstract[own] != abstract[led]:
                    own = model.first_pair[state]
                    while abstract[own] != abstract[led]:
                        own += 1
                action[at], played[at] = model.action[led], own
                at += 1
                breathe(&work, model.most_pairs)
    return action_array, played_array
