// How soon the market's window shows another's purchase, and how long it ever holds its thread.

#include "Harness.h"
#include "gui/MarketWindow.h"

#include <QtWidgets/QApplication>
#include <QtWidgets/QScrollBar>
#include <QtWidgets/QTableView>

namespace bench {
namespace {

struct Shown : market::gui::MarketWindow
{
    explicit Shown(const QUrl &url) : MarketWindow(url.toString(), market::Schema::defaultPrefix)
    {
        show();
    }
    void awaitRows(int rows) const
    {
        runUntil([&] { return table->model()->rowCount() == rows; });
    }

    QTableView *table = findChild<QTableView *>();
};

void stock(market::Market &market, int count)
{
    check(market.addUser("seller", {}, 0).wait().ok());
    check(market.addUser("buyer", {}, 1'000'000).wait().ok());
    for (int item = 0; item < count; ++item)
        market.store().sortedAdd(market.schema().listings(), QByteArray::number(item) + "_seller",
                                 1);
    check(market.store().flush().wait().ok());
}

double slowestNews(const QUrl &url)
{
    Shown buyer(url);
    const Shown onlooker(url);
    stock(buyer.live().market(), 30);
    double slowest = 0;
    for (int left = 30; left > 0; --left) {
        onlooker.awaitRows(left);
        slowest =
            std::max(slowest, secondsOf([&] {
                         buyer.live().market().buy("buyer", "seller", QByteArray::number(left - 1));
                         onlooker.awaitRows(left - 1);
                     }));
    }
    return slowest * 1000;
}

void hugeMarket()
{
    const auto server = startApart<test::Server>();
    Shown window(server->url());
    stock(window.live().market(), 100'000);
    server->ask({"SAVE"});
    window.awaitRows(100'000);
    const auto scroll = [&] {
        return longestHold([&] {
            for (int row = 0; row < 100'000; row += 1000) {
                window.table->verticalScrollBar()->setValue(row);
                kv::delay(15ms).wait();
            }
        });
    };
    print(u"\nThe window's longest hold while it scrolls through 100,000 listings"_s);
    print(u"  connected: %1 ms"_s.arg(scroll(), 0, 'f', 1));
    server->kill();
    print(u"  while the server is down: %1 ms"_s.arg(scroll(), 0, 'f', 1));
    server->restart();
    print(u"  while it comes back: %1 ms"_s.arg(scroll(), 0, 'f', 1));
}

} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    using namespace bench;
    const QApplication application(argc, argv);
    const auto cluster = startApart<test::Cluster>();
    print(u"\nFrom a purchase in one window to the other's update, the slowest of 30"_s);
    atMost(u"ms on a cluster"_s, slowestNews(cluster->url()), 200);
    atMost(u"ms on a file"_s, slowestNews(QUrl("sqlite:" + cluster->node(0).path("market.db"))),
           500);
    hugeMarket();
    return 0;
}
