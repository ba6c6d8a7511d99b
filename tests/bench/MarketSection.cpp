#include "Peers.h"
#include "Sections.h"
#include "market/Market.h"

namespace bench {
namespace {

constexpr int itemCount = 2048;

kv::Pending<void> buyShare(market::Market &market, int buyer, int buyers)
{
    const QByteArray id = QByteArray::number(buyer);
    for (int item = buyer; item < itemCount; item += buyers) {
        const auto verdict = co_await market.buy(id, "seller", QByteArray::number(item));
        check(verdict.value().isDone());
    }
    co_return {};
}

} // namespace

void purchases()
{
    const auto server = startApart<test::Server>();
    kv::Store store(server->url());
    market::Market market(store);
    const market::Schema &schema = market.schema();
    for (const auto &[buyers, target] :
         QList<std::pair<int, double>>{{1, 0.5}, {16, 3}, {64, 12}}) {
        const auto restock = [&, count = buyers] {
            check(store.sortedSize(schema.listings()).wait().value() == 0);
            check(store.removeMatching("*").wait().ok());
            store.hashPut(schema.user("seller"), "funds", 0);
            for (int buyer = 0; buyer < count; ++buyer)
                store.hashPut(schema.user(QByteArray::number(buyer)), "funds", 1'000'000'000);
            for (int item = 0; item < itemCount; ++item)
                store.sortedAdd(schema.listings(),
                                market::Schema::member(QByteArray::number(item), "seller"),
                                100 + item);
            check(store.flush().wait().ok());
        };
        double sales = 0;
        const Step ours = [&, count = buyers] {
            std::vector<kv::Pending<void>> shoppers;
            shoppers.reserve(count);
            for (int buyer = 0; buyer < count; ++buyer)
                shoppers.push_back(buyShare(market, buyer, count));
            kv::whenAll(std::move(shoppers)).wait();
            sales += itemCount;
            return itemCount;
        };
        restock();
        ours();
        sales = 0;
        server->ask({"CONFIG", "RESETSTAT"});
        const auto rows = compare(u"purchases, %1 buyers"_s.arg(buyers),
                                  {{u"KvBridge"_s, ours, restock},
                                   {u"WATCH loop on hiredis"_s,
                                    withWatchLoop(server->port(), buyers, itemCount), restock}},
                                  {server.get()});
        print(u"  the WATCH loop's retries a purchase: %1"_s.arg(
            double(server->calls("exec")) / sales - 1, 0, 'f', 1));
        atMost(u"retries"_s, double(server->calls("evalsha")) - sales, 0);
        atLeast(u"rate over the WATCH loop"_s, rows[0].rate / rows[1].rate, target);
    }
}

} // namespace bench
