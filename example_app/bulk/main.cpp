// Writes 100,000 keys without a hash tag, reads them back, and shows how they spread over the
// nodes.

#include <KvBridge/Store.h>

#include <QtCore/QCoreApplication>
#include <QtCore/QElapsedTimer>
#include <QtCore/QTextStream>

namespace {

constexpr qint64 keyCount = 100'000;

int failed(const QString &problem)
{
    QTextStream(stderr) << "kvbulk: " << problem << Qt::endl;
    return 2;
}

qint64 rateSince(QElapsedTimer &clock)
{
    const qint64 rate = keyCount * 1'000'000'000 / clock.nsecsElapsed();
    clock.restart();
    return rate;
}

} // namespace

int main(int argc, char **argv)
{
    const QCoreApplication application(argc, argv);
    if (argc != 2)
        return failed("usage: kvbulk REDIS_URL, of a server or cluster that is yours to fill");
    kv::Store store(QUrl(QCoreApplication::arguments().at(1)));

    QList<kv::Pair> pairs;
    QByteArrayList keys;
    QList<std::optional<QByteArray>> expected;
    for (qint64 number = 0; number < keyCount; ++number) {
        pairs.emplace_back("bulk:" + QByteArray::number(number),
                           "value " + QByteArray::number(number));
        keys.append(pairs.last().first);
        expected.append(pairs.last().second);
    }
    const auto before = store.executeOnPrimaries({"DBSIZE"}).wait();
    if (!before.ok())
        return failed(before.error().toString());

    QElapsedTimer clock;
    clock.start();
    const auto written = store.putMany(pairs).wait();
    const qint64 writeRate = rateSince(clock);
    const auto read = store.getMany(keys).wait();
    const qint64 readRate = rateSince(clock);
    const auto after = store.executeOnPrimaries({"DBSIZE"}).wait();
    for (const kv::Status &status : std::initializer_list<kv::Status>{written, read, after}) {
        if (!status.ok())
            return failed(status.error().toString());
    }
    if (read.value() != expected)
        return failed("the values read back differ from those written");

    QTextStream out(stdout);
    out << "Wrote " << keyCount << " keys at " << writeRate << " a second, and read them back at "
        << readRate << " a second." << Qt::endl;
    for (auto node = after.value().cbegin(); node != after.value().cend(); ++node) {
        out << "  " << node.key() << " took "
            << node->toInteger() - before.value().value(node.key()).toInteger() << " keys"
            << Qt::endl;
    }
    return 0;
}
