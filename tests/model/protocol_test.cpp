#include "model/protocol.h"

#include "model/snapshot.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(Frames, SurviveAnyCutOfTheStream) {
  Dice dice(3);
  Strings sent;
  std::string stream;
  for (uint32_t i = 0; i < 200; ++i) {
    sent.push_back(dice.bytes(300));
    stream += frame_header({.kind = FrameKind::data, .channel = i, .value = -9, .payload = sent.back()}) +
              sent.back();
  }
  FrameReader reader;
  Strings received;
  for (size_t at = 0, length = 0; at < stream.size(); at += length) {
    reader.buffer() += stream.substr(at, length = dice.between(1, 100));
    while (const std::optional<Frame> frame = *reader.next()) {
      ASSERT_EQ(std::pair(size_t{frame->channel}, frame->value), std::pair(received.size(), -9));
      received.emplace_back(frame->payload);
    }
  }
  EXPECT_EQ(received, sent);
}

TEST(Frames, TextAndOversizedFramesAreErrors) {
  for (const std::string& bytes :
       Strings{"Welcome to Ubuntu 24.04", std::string("\0\0\0\x7f", 4) + std::string(10, '\0')}) {
    FrameReader reader;
    reader.buffer() = bytes;
    EXPECT_FALSE(reader.next());
  }
}

TEST(Codec, CarriesAnyBytesOnOneLine) {
  Dice dice(4);
  for (int i = 0; i < 500; ++i) {
    const SpawnRequest request{.arguments = {dice.bytes(12), dice.text("a\n\"", 5)},
                               .changes = {{"A", std::nullopt}, {"B", ""}}};
    const std::string line = encode(request);
    ASSERT_FALSE(contains(line, "\n"));
    ASSERT_EQ(decode<SpawnRequest>(line)->arguments, request.arguments);
    ASSERT_EQ(decode<SpawnRequest>(line)->changes, request.changes);
  }
}

TEST(Snapshot, DeepNestingIsRefusedWithoutACrash) {
  const std::string nested = std::string(200000, '[') + std::string(200000, ']');
  EXPECT_THAT(parse_snapshot(R"({"allclear_snapshot":1,"nodes":)" + nested + "}").error().message,
              HasSubstr("nested more than 64 deep"));
}

TEST(Settings, SecretsAreNeverCommunicationVariables) {
  for (const char* name : {"NCCL_IB_PKEY", "UCX_TLS", "UCX_RKEY_PTR_SEG_SIZE", "OMPI_MCA_btl"})
    EXPECT_TRUE(is_communication_variable(name)) << name;
  for (const char* name : {"HF_TOKEN", "NCCL_AUTH_TOKEN", "FI_API_KEY", "NCCL_AUTHTOKEN", "HCCL_ACCESSKEY",
                           "UCX_PASS", "OMPI_MCA_x_secrets", "OMPI_COMM_WORLD_RANK", "HOME"}) {
    EXPECT_FALSE(is_communication_variable(name)) << name;
  }
}

}  // namespace
}  // namespace allclear
