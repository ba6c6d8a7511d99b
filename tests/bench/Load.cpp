#include "Load.h"

#include <random>

namespace bench {
namespace {

kv::Pending<void> awaitEach(kv::Store &store, Load &load, Verb verb,
                            std::span<const kv::Pair> pairs)
{
    for (const kv::Pair &pair : pairs) {
        if (load.writes(verb)) {
            const auto written = co_await store.put(pair.first, pair.second);
            check(written.ok());
        } else {
            const auto value = co_await store.get(pair.first);
            load.checkValue(pair.first, value.value() ? QByteArrayView(*value.value()) : "");
        }
    }
    co_return {};
}

} // namespace

Load::Load(const QByteArray &stem, int keyCount, int waveSize, int bytesEach) : valueSize(bytesEach)
{
    std::vector<int> numbers(keyCount);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, std::mt19937(keyCount));
    waves.resize(keyCount / waveSize);
    for (qsizetype index = 0; index < waves.size() * waveSize; ++index) {
        Wave &wave = waves[index / waveSize];
        wave.keys.append(stem + QByteArray::number(numbers[index]));
        wave.pairs.emplace_back(wave.keys.last(), wave.keys.last().leftJustified(valueSize, '.'));
    }
}

void Load::storeIn(kv::Store &store) const
{
    for (const Wave &wave : waves) {
        store.putMany(wave.pairs);
        check(store.ready().wait().ok());
    }
    check(store.flush().wait().ok());
}

Shards::Shards(const Servers &servers) : bySlot(kv::slotCount)
{
    for (const test::Daemon *server : servers) {
        std::fill(bySlot.begin() + std::ssize(ports) * kv::slotCount / servers.size(), bySlot.end(),
                  ports.size());
        ports.push_back(server->port());
    }
}

Step withCallbacks(kv::Store &store, Load &load, Verb verb)
{
    return [&, verb] {
        struct
        {
            const Load &load;
            qsizetype open;
        } state{load, 0};
        const Wave &wave = load.next();
        state.open = wave.pairs.size();
        for (const kv::Pair &pair : wave.pairs) {
            if (load.writes(verb)) {
                store.put(pair.first, pair.second)
                    .then(&store, [&state](const kv::Result<void> &written) {
                        check(written.ok());
                        --state.open;
                    });
                continue;
            }
            store.get(pair.first).then(&store, [&state, &pair](const auto &read) {
                const std::optional<QByteArray> &value = read.value();
                state.load.checkValue(pair.first, value ? QByteArrayView(*value) : "");
                --state.open;
            });
        }
        runUntil([&] { return state.open == 0; });
        return wave.pairs.size();
    };
}

Step withManyKeyCall(kv::Store &store, Load &load, Verb verb)
{
    return [&, verb] {
        const Wave &wave = load.next();
        if (verb == Verb::Put) {
            check(store.putMany(wave.pairs).wait().ok());
        } else if (verb == Verb::Members) {
            const auto sets = store.setMembersMany(wave.keys).wait();
            for (const QSet<QByteArray> &set : sets.value())
                check(set.size() == Load::membersEach);
        } else {
            const auto values = store.getMany(wave.keys).wait();
            for (qsizetype index = 0; const std::optional<QByteArray> &value : values.value())
                load.checkValue(wave.keys[index++], value ? QByteArrayView(*value) : "");
        }
        return wave.keys.size();
    };
}

Step withCoroutines(kv::Store &store, Load &load, Verb verb, int count)
{
    return [&, verb, count] {
        const std::span<const kv::Pair> pairs = load.next().pairs;
        const std::size_t share = pairs.size() / count;
        int open = count;
        for (int index = 0; index < count; ++index)
            awaitEach(store, load, verb, pairs.subspan(index * share, share))
                .then([&](const auto &) { --open; });
        runUntil([&] { return open == 0; });
        return qint64(share) * count;
    };
}

} // namespace bench
