#include "Peers.h"

#if __has_include(<boost/redis/resp3/flat_tree.hpp>)
#include <boost/redis/connection.hpp>
#include <boost/redis/src.hpp>

namespace bench {
namespace {

namespace redis = boost::redis;

/// One request a node, and the flat response, which allocates nothing once it is warm.
struct BoostShard
{
    BoostShard(boost::asio::io_context &context, quint16 port)
        : connection(context, redis::logger(redis::logger::level::disabled))
    {
        redis::config settings;
        settings.addr.port = std::to_string(port);
        settings.health_check_interval = {};
        settings.read_buffer_append_size = 64 << 10;
        connection.async_run(settings, [](boost::system::error_code) {});
    }

    redis::connection connection;
    redis::request request;
    redis::generic_flat_response response;
    std::vector<const kv::Pair *> asked;
};

struct BoostClient
{
    boost::asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
    std::deque<BoostShard> shards;
};

} // namespace

Step withBoostRedis(const Shards &shards, Load &load, Verb verb)
{
    const auto client = std::make_shared<BoostClient>();
    for (const quint16 port : shards.ports)
        client->shards.emplace_back(client->context, port);
    return [&, verb, client] {
        const auto view = [](const QByteArray &bytes) {
            return std::string_view(bytes.data(), bytes.size());
        };
        const Wave &wave = load.next();
        for (const kv::Pair &pair : wave.pairs) {
            BoostShard &shard = client->shards[shards.of(pair.first)];
            if (load.writes(verb))
                shard.request.push("SET", view(pair.first), view(pair.second));
            else
                shard.request.push("GET", view(pair.first));
            shard.asked.push_back(&pair);
        }
        int open = 0;
        for (BoostShard &shard : client->shards) {
            if (shard.asked.empty())
                continue;
            ++open;
            shard.connection.async_exec(
                shard.request, shard.response, [&](boost::system::error_code error, std::size_t) {
                    check(!error && shard.response.value().size() == shard.asked.size());
                    for (std::size_t index = 0; const auto &node : shard.response.value()) {
                        if (const kv::Pair *pair = shard.asked[index++]; node.value != "OK")
                            load.checkValue(pair->first, node.value);
                    }
                    shard.request.clear();
                    shard.response.value().clear();
                    shard.asked.clear();
                    --open;
                });
        }
        while (open > 0)
            client->context.run_one();
        return wave.pairs.size();
    };
}

} // namespace bench
#else
bench::Step bench::withBoostRedis(const Shards &, Load &, Verb)
{
    return {};
}
#endif
