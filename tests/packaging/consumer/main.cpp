// Says of each URL whether a value comes back from it, or else why not.

#include <KvBridge/Store.h>

#include <QtCore/QCoreApplication>
#include <QtCore/QTextStream>

int main(int argc, char **argv)
{
    const QCoreApplication application(argc, argv);
    for (const QString &url : QCoreApplication::arguments().mid(1)) {
        kv::Store store{QUrl(url)};
        const kv::Result<qint64> sum = store.increment("n", 42).wait();
        QTextStream(stdout) << (sum.ok() ? QString::number(sum.value()) : sum.error().toString())
                            << '\n';
    }
    return 0;
}
