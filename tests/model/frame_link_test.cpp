#include "model/frame_link.h"

#include "support/testing.h"

namespace allclear {
namespace {

struct LinkEnd {
  FrameLink link;
  std::string on_the_wire;  // Toward the other end.
  Strings sent;
  Strings received;

  void put_on_wire() {
    const auto pipe = pipe_from_child();
    ASSERT_TRUE(link.outbox().flush(pipe->theirs.get()));
    read_some(pipe->ours.get(), on_the_wire);
  }

  void deliver(size_t bytes, LinkEnd& other) {
    other.link.buffer() += on_the_wire.substr(0, bytes);
    on_the_wire.erase(0, bytes);
    while (const auto frame = *other.link.next()) {
      if (frame->kind == FrameKind::data) other.received.emplace_back(frame->payload);
    }
  }
};

TEST(FrameLink, DeliversEachFrameOnceWhereverLoginsAreCut) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    std::array<LinkEnd, 2> ends;
    for (int step = 0; step < 200; ++step) {
      const size_t side = dice.between(0, 1);
      LinkEnd& end = ends[side];
      end.sent.push_back(dice.bytes(30));
      end.link.send({.kind = FrameKind::data, .payload = end.sent.back()});
      if (dice.chance(20)) end.link.send_heartbeat();
      end.put_on_wire();
      end.deliver(dice.between(0, 200), ends[1 - side]);
      if (!dice.chance(8)) continue;
      for (LinkEnd& each : ends) {
        each.on_the_wire.clear();
        each.link.restart();
      }
    }
    for (size_t turn = 0; turn < 4; ++turn) {
      ends[turn % 2].put_on_wire();
      ends[turn % 2].deliver(std::string::npos, ends[1 - turn % 2]);
    }
    EXPECT_EQ(ends[0].received, ends[1].sent) << seed;
    EXPECT_EQ(ends[1].received, ends[0].sent) << seed;
  }
}

TEST(FrameLink, RefusesAConfirmationOfWhatWasNeverSent) {
  FrameLink link;
  link.buffer() = frame_header({.kind = FrameKind::heartbeat, .value = 5});
  EXPECT_FALSE(link.next());
}

}  // namespace
}  // namespace allclear
