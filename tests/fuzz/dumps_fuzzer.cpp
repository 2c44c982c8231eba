#include <cstdint>

#include "explain/dumps.h"
#include "explain/pickle.h"
#include "explain/tracebacks.h"

// The parsers alone, which are far faster than the whole reader with its signatures.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace allclear::explain;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  (void)parse_pickle(bytes);

  Sightings sightings;
  for (const size_t length : {size, size / 2 * 2}) {
    sightings.sources.push_back({"trace_" + std::to_string(sightings.sources.size())});
    DumpReader reader;
    reader.add(bytes.substr(0, length));
    (void)reader.finish(sightings, 0);
  }
  (void)find_holdup(sightings.dumps.recorded);
  (void)find_holdup(sightings.dumps.counted);

  static const Knowledge knowledge({});
  TracebackParser parser;
  for (const std::string& line : allclear::lines(bytes)) parser.add(line, "", {});
  parser.end_source();
  (void)parser.finish(sightings.sources, knowledge);
  return 0;
}
