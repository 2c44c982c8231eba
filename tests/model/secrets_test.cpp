#include "model/secrets.h"

#include "support/testing.h"

namespace allclear {
namespace {

TEST(Secrets, AreToldByWholeWordsOfTheName) {
  for (const char* name :
       {"HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "--api-key", "SLURM_JWT"})
    EXPECT_TRUE(names_a_secret(name)) << name;
  for (const char* name :
       {"TOKENIZERS_PARALLELISM", "MAX_TOKENS", "NCCL_IB_PKEY", "HF_TOKEN_PATH", "PYTHONPATH", "PWD", ""})
    EXPECT_FALSE(names_a_secret(name)) << name;
}

TEST(Secrets, AreMaskedInsideValues) {
  EXPECT_EQ(without_secrets("A=1;HF_TOKEN=x y;B=2"), "A=1;HF_TOKEN=*** y;B=2");
  EXPECT_EQ(without_secrets("PASSWORD='a b' c"), "PASSWORD=*** c");
  EXPECT_EQ(without_secrets("redis://me:p@ss@db:1/0 https://t0ken@host/?access_token=x&b=1"),
            "redis://***@db:1/0 https://***@host/?access_token=***&b=1");
  for (const char* plain : {"=eth0,eth1", "ssh://git@host/repo", "tcp://10.0.0.1:5000", "HF_TOKEN="})
    EXPECT_EQ(without_secrets(plain), plain);
}

TEST(Secrets, AreMaskedInCommands) {
  EXPECT_EQ(command_without_secrets("sshpass -p sesame ssh -p 22 {host}"), "sshpass -p *** ssh -p 22 {host}");
  EXPECT_EQ(command_without_secrets("kubectl --token abc exec -i {host} --"),
            "kubectl --token *** exec -i {host} --");
  EXPECT_EQ(command_without_secrets("enter 0a1b2c3d4e5f6a7b8c9d0e1f {host}"), "enter *** {host}");
}

TEST(Secrets, MaskingAnyTextTwiceChangesNothingMore) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string once = without_secrets(Dice(seed).text("KEY=:/@; _", 40));
    EXPECT_EQ(without_secrets(once), once) << seed;
  }
}

}  // namespace
}  // namespace allclear
