// Walks over the tokens that subsampling keeps. The warp looks at 32 positions at a time and votes, so a
// window of any width needs no buffer.
#pragma once
#include "job.cuh"

struct Token {
    u64 position;
    u32 word;
};

// One position for each lane.
struct Lookahead {
    u32 word;          // this lane's
    u32 kept, breaks;  // a bit for each lane
};

// What lies outside `floor..ceiling` reads as a sentence's end, and so does a position that wrapped below 0.
DEVICE Lookahead look_ahead(const Job &job, const Aggregate &aggregate, u64 position, u64 ceiling) {
    const bool inside = position >= aggregate.floor && position < ceiling;
    const u32 word = inside ? job.ids[position + aggregate.shift] : BREAK;
    const bool kept = word != BREAK && u32(bits(aggregate.seed, position)) <= job.keep[word];
    return {word, __ballot_sync(ALL_LANES, kept), __ballot_sync(ALL_LANES, word == BREAK)};
}

// Visits up to `wanted` kept tokens from `from` on, in the direction 1 or -1, within one sentence.
template <class Visit>
DEVICE void walk(const Job &job, const Aggregate &aggregate, u64 from, int direction, u32 wanted,
                 Visit visit) {
    const auto position = [&](u32 offset) { return from + u64(direction * int(offset)); };
    ROLLED for (; wanted; from = position(WARP)) {
        const Lookahead here = look_ahead(job, aggregate, position(lane()), aggregate.ceiling);
        const u32 before_break = ~here.breaks & (here.breaks - 1);
        ROLLED for (u32 left = here.kept & before_break; left && wanted; left &= left - 1, wanted--)
            visit(Token{position(first_lane(left)), __shfl_sync(ALL_LANES, here.word, first_lane(left))});
        if (here.breaks) return;
    }
}

// Gives the kept tokens of a range in order, across sentences.
class Cursor {
    u64 ahead, end;  // `here` shows the 32 positions before `ahead`
    Lookahead here = {};
    u32 earlier_breaks = 0;

public:
    // Differs from that of the token before exactly if a sentence ended between them.
    u32 sentence = 0;

    DEVICE Cursor(u64 start, u64 end) : ahead(start), end(end) {}

    DEVICE bool next(const Job &job, const Aggregate &aggregate, Token &token) {
        ROLLED for (; !here.kept; ahead += WARP) {
            if (ahead >= end) return false;
            earlier_breaks += __popc(here.breaks);
            here = look_ahead(job, aggregate, ahead + lane(), end);
        }
        const u32 source = first_lane(here.kept);
        here.kept &= here.kept - 1;
        sentence = earlier_breaks + __popc(here.breaks & lanes_below(source));
        token = {ahead - WARP + source, __shfl_sync(ALL_LANES, here.word, source)};
        return true;
    }
};
