#include "Load.h"
#include "Sections.h"
#include "protocol/Parser.h"

#include <KvBridge/Copy.h>

#include <QtCore/QElapsedTimer>

#include <sys/resource.h>

namespace bench {
namespace {

constexpr double mebibyte = 1 << 20;

/// A Progress that notes how far the heap grows.
struct HeapWatch : kv::Progress
{
    HeapWatch()
    {
        connect(this, &kv::Progress::advanced, [this, start = heapBytes(), calls = 0]() mutable {
            if (calls++ % 16 == 0)
                peak = std::max(peak, double(heapBytes() - start) / mebibyte);
        });
    }

    double peak = 0; ///< In MiB.
};

double secondsToParse(int mebibytes)
{
    const QByteArray stream = '$' + QByteArray::number(mebibytes << 20) + "\r\n"
                              + QByteArray(mebibytes << 20, 'x') + "\r\n";
    return secondsOf([&] {
        kv::redis::Parser parser;
        kv::Reply value;
        for (qsizetype at = 0; at < stream.size(); at += 4096) {
            QByteArrayView piece =
                QByteArrayView(stream).sliced(at, std::min<qsizetype>(4096, stream.size() - at));
            parser.next(piece, value);
        }
        check(value.view().size() == mebibytes << 20);
    });
}

// Key `number` is a hash, a set or a sorted set for one in ten each, and else a string.
void writeMixed(kv::Store &store, int number)
{
    const QByteArray key = "key:" + QByteArray::number(number);
    switch (number % 10) {
    case 0: store.hashPutMany(key, {{"a", key}, {"b", ""}}); break;
    case 1: store.setAdd(key, key); break;
    case 2: store.sortedAdd(key, key, number / 7.0); break;
    default: store.put(key, key);
    }
    if (number % 7 == 0)
        store.expire(key, 10h);
}

kv::Pending<void> checkMixed(kv::Store &store, int first, int end)
{
    for (int number = first; number < end; ++number) {
        const QByteArray key = "key:" + QByteArray::number(number);
        const auto life = co_await store.timeToLive(key);
        check((life.value().remaining() > 9h) == (number % 7 == 0));
        if (number % 10 == 0) {
            const auto hash = co_await store.hashGetAll(key);
            check(hash.value() == QHash<QByteArray, QByteArray>{{"a", key}, {"b", ""}});
        } else if (number % 10 == 1) {
            const auto set = co_await store.setMembers(key);
            check(set.value() == QSet{key});
        } else if (number % 10 == 2) {
            const auto range = co_await store.sortedRange(key, 0, -1);
            check(range.value() == QList<kv::ScoredMember>{{key, number / 7.0}});
        } else {
            const auto value = co_await store.get(key);
            check(value.value() == key);
        }
    }
    co_return {};
}

} // namespace

void deepQueue()
{
    const auto cluster = startApart<test::Cluster>();
    kv::Store store(cluster->url());
    const Load load("key:", 1'000'000, 1'000'000);
    load.storeIn(store);
    const QByteArrayList &keys = load.waves.first().keys;
    QList<double> holds;
    double bytesEach = 0;
    for (int round = 0; round < 5; ++round) {
        qsizetype open = keys.size();
        qint64 before = heapBytes();
        for (const QByteArray &key : keys) {
            before += key.size();
            store.get(key).then(&store, [&open, &key](const auto &read) {
                check(read.value().value_or("").startsWith(key));
                --open;
            });
        }
        bytesEach = std::max(bytesEach, double(heapBytes() - before) / double(keys.size()));
        holds.append(longestHold([&] { runUntil([&] { return open == 0; }); }));
    }
    print(u"\n1,000,000 queued calls, five times"_s);
    atMost(u"the event loop's longest hold, ms"_s, *std::ranges::max_element(holds), 8);
    atMost(u"bytes a waiting call beside its key"_s, bytesEach, 200);
}

void manyNodes()
{
    const auto few = startApart<test::Cluster>(3);
    const auto many = startApart<test::Cluster>(30);
    kv::Store onFew(few->url());
    kv::Store onMany(many->url());
    Load shallow("key:", 102'400, 1024);
    Load deep("key:", 102'400, 10'240);
    shallow.storeIn(onFew);
    deep.storeIn(onMany);
    const auto rows = compare(u"get, 341 a node in each wave"_s,
                              {{u"30 nodes"_s, withCallbacks(onMany, deep, Verb::Get)},
                               {u"3 nodes"_s, withCallbacks(onFew, shallow, Verb::Get)}});
    atMost(u"CPU on 30 over 3"_s, rows[0].clientCpu / rows[1].clientCpu, 1.3);
}

void idleness()
{
    const auto cluster = startApart<test::Cluster>();
    Load burst("key:", 100'000, 100'000, 1000);
    kv::Store(cluster->url()).get("loads the plugin").wait();
    kv::delay(1s).wait(); // For what earlier sections have left to be given back.
    const qint64 before = heapBytes();
    kv::Store store(cluster->url());
    check(store.keys().wait().ok());
    print(u"\nAn idle Store"_s);
    atMost(u"MiB once connected"_s, double(heapBytes() - before) / mebibyte, 1);
    burst.storeIn(store);
    withCallbacks(store, burst, Verb::Get)();
    kv::delay(1s).wait();
    atMost(u"MiB a second after a burst of 100 MB"_s, double(heapBytes() - before) / mebibyte, 1);
    const auto sleeps = [] {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return usage.ru_nvcsw;
    };
    const long sleptBefore = sleeps();
    kv::delay(15s).wait();
    print(u"  wake-ups in 15 s, which hold three health checks: %1"_s.arg(sleeps() - sleptBefore));
}

void growth()
{
    const auto cluster = startApart<test::Cluster>();
    for (const QUrl &url : {cluster->url(), QUrl("sqlite:" + cluster->node(0).path("growth.db"))}) {
        kv::Store store(url);
        print(u"\nScanning and removing, on %1:"_s.arg(url.scheme()));
        QMap<int, QList<double>> times;
        QMap<int, double> peaks;
        for (int round = 0; round < 5; ++round) {
            for (const int count : {100'000, 1'000'000}) {
                Load("key:", count, 10'000).storeIn(store);
                HeapWatch watch;
                times[count].append(secondsOf([&] {
                    for (auto cursor = store.scan("key:*", &watch); !cursor.atEnd();)
                        check(cursor.next().wait().ok());
                    check(watch.count() >= count
                          && store.removeMatching("key:*", &watch).wait().value() == count);
                }));
                peaks[count] = std::max(peaks[count], watch.peak);
            }
        }
        for (const int count : times.keys()) {
            print(u"  %1 keys: %2 s, %3 MiB at most"_s.arg(count)
                      .arg(median(times[count]), 0, 'f', 2)
                      .arg(peaks[count], 0, 'f', 1));
        }
        atMost(u"time for ten times the keys"_s, median(times.last()) / median(times.first()), 12);
    }
    const auto best = [](int size) {
        return std::min({secondsToParse(size), secondsToParse(size), secondsToParse(size)});
    };
    print(u"\nParsing 16 and 64 MiB in pieces of 4 KiB: %1 and %2 ms"_s
              .arg(best(16) * 1000, 0, 'f', 1)
              .arg(best(64) * 1000, 0, 'f', 1));
}

void copying()
{
    for (const int count : {100'000, 1'000'000}) {
        const auto cluster = startApart<test::Cluster>();
        kv::Store source(QUrl("sqlite:" + cluster->node(0).path("source.db")));
        kv::Store middle(cluster->url());
        kv::Store back(QUrl("sqlite:" + cluster->node(0).path("back.db")));
        for (int number = 0; number < count; ++number)
            writeMixed(source, number);
        check(source.flush().wait().ok());
        print(u"\nCopying %1 mixed keys"_s.arg(count));
        for (const auto &[from, to] : {std::pair(&source, &middle), std::pair(&middle, &back)}) {
            HeapWatch watch;
            kv::CopyOptions options;
            options.progress = &watch;
            const double seconds = secondsOf(
                [&] { check(kv::copy(*from, *to, "*", options).wait().value().copied == count); });
            print(
                u"  to %1: %2 s, %3 MiB at most"_s.arg(to == &back ? u"a file"_s : u"the cluster"_s)
                    .arg(seconds, 0, 'f', 1)
                    .arg(watch.peak, 0, 'f', 1));
        }
        std::vector<kv::Pending<void>> checks;
        for (int first = 0; first < count; first += count / 1000)
            checks.push_back(checkMixed(back, first, first + count / 1000));
        kv::whenAll(std::move(checks)).wait();
        check(back.keys().wait().value().size() == count);
        print(u"  every key came back equal"_s);
    }
}

void failover()
{
    const auto cluster = startApart<test::Cluster>(3, true);
    kv::Store store(cluster->url("timeout=60000"));
    print(u"\nFrom an election to the first answer, three times each"_s);
    for (const bool freezes : {false, true}) {
        double slowest = 0;
        for (int round = 0; round < 3; ++round) {
            check(store.get("k").wait().ok());
            test::Server &primary = cluster->node(cluster->ownerOf("k"));
            const test::Server &replica = cluster->node(cluster->replicaOf(cluster->ownerOf("k")));
            freezes ? primary.setFrozen(true) : primary.kill();
            kv::Pending<std::optional<QByteArray>> waiting = store.get("k");
            while (replica.info("role") != "master")
                kv::delay(2ms).wait();
            slowest = std::max(slowest, secondsOf([&] { check(waiting.wait().ok()); }));
            freezes ? primary.setFrozen(false) : primary.restart();
            cluster->awaitAgreement();
        }
        atMost(freezes ? u"seconds, a frozen primary"_s : u"seconds, a killed primary"_s, slowest,
               1);
    }
}

} // namespace bench
