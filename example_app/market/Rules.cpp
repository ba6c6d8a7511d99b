#include "Rules.h"

#include <KvBridge/WhenAll.h>

// A failed read fails its transaction whatever the body returns, so a body needs only to stop.
namespace market::rules {

using namespace Qt::StringLiterals;
using kv::quoted;

namespace {

template<class... Results>
bool allOk(const Results &...results)
{
    return (results.ok() && ...);
}

Verdict unknownUser(const QByteArray &id)
{
    return {Refusal::UnknownUser, u"There is no user %1."_s.arg(quoted(id))};
}

Verdict alreadyHeld(const QByteArray &id, const QByteArray &item)
{
    return {Refusal::AlreadyHeld,
            u"User %1 already holds an item %2."_s.arg(quoted(id), quoted(item))};
}

Verdict alreadyListed(const QByteArray &id, const QByteArray &item)
{
    return {Refusal::AlreadyListed,
            u"User %1 already has an item %2 on the market."_s.arg(quoted(id), quoted(item))};
}

Verdict badPrice(Money price)
{
    return {Refusal::BadPrice,
            price < 0 ? u"A price cannot be negative."_s
                      : u"A price above %1 cents cannot be kept exactly."_s.arg(highestPrice)};
}

bool isPrice(Money price)
{
    return price >= 0 && price <= highestPrice;
}

Outcome notListed(kv::Transaction &tx, Schema schema, QByteArray seller, QByteArray item)
{
    const auto isKnown = co_await tx.contains(schema.user(seller));
    if (isKnown.ok() && !isKnown.value())
        co_return unknownUser(seller);
    co_return Verdict{Refusal::NotListed,
                      u"Item %1 is not listed by user %2."_s.arg(quoted(item), quoted(seller))};
}

} // namespace

Outcome addUser(kv::Transaction &tx, Schema schema, QByteArray id, QString name, Money funds)
{
    if (id.isEmpty())
        co_return Verdict{Refusal::EmptyId, u"A user's id cannot be empty."_s};
    if (funds < 0)
        co_return Verdict{Refusal::NegativeFunds, u"Funds cannot be negative."_s};
    const auto exists = co_await tx.contains(schema.user(id));
    if (!exists.ok())
        co_return exists.error();
    if (exists.value())
        co_return Verdict{Refusal::DuplicateUser, u"There is already a user %1."_s.arg(quoted(id))};
    tx.hashPut(schema.user(id), "name", name);
    tx.hashPut(schema.user(id), "funds", funds);
    co_return Verdict();
}

Outcome give(kv::Transaction &tx, Schema schema, QByteArray id, QByteArrayList items)
{
    std::vector<kv::Pending<bool>> holds;
    std::vector<kv::Pending<std::optional<double>>> prices;
    for (const QByteArray &item : std::as_const(items)) {
        holds.push_back(tx.setContains(schema.inventory(id), item));
        prices.push_back(tx.sortedScore(schema.listings(), Schema::member(item, id)));
    }
    const auto isKnown = co_await tx.contains(schema.user(id));
    const auto held = co_await kv::whenAll(std::move(holds));
    const auto listed = co_await kv::whenAll(std::move(prices));
    if (!isKnown.ok())
        co_return isKnown.error();
    if (!isKnown.value())
        co_return unknownUser(id);

    QSet<QByteArray> given;
    for (qsizetype index = 0; index < items.size(); ++index) {
        const QByteArray &item = items.at(index);
        if (!allOk(held.value()[index], listed.value()[index]))
            co_return Verdict();
        if (item.isEmpty())
            co_return Verdict{Refusal::EmptyId, u"An item's id cannot be empty."_s};
        if (held.value()[index].value() || given.contains(item))
            co_return alreadyHeld(id, item);
        if (listed.value()[index].value())
            co_return alreadyListed(id, item);
        given.insert(item);
    }
    for (const QByteArray &item : std::as_const(items))
        tx.setAdd(schema.inventory(id), item);
    co_return Verdict();
}

Outcome list(kv::Transaction &tx, Schema schema, QByteArray seller, QByteArray item, Money price)
{
    if (!isPrice(price))
        co_return badPrice(price);
    const QByteArray member = Schema::member(item, seller);
    const auto reads = co_await kv::whenAll(tx.contains(schema.user(seller)),
                                            tx.setContains(schema.inventory(seller), item),
                                            tx.sortedScore(schema.listings(), member));
    const auto &[isKnown, isHeld, listedAt] = reads.value();
    if (!allOk(isKnown, isHeld, listedAt))
        co_return Verdict();
    if (!isKnown.value())
        co_return unknownUser(seller);
    if (!isHeld.value()) {
        co_return Verdict{
            Refusal::NotInInventory,
            u"Item %1 is not in the inventory of user %2."_s.arg(quoted(item), quoted(seller))};
    }
    if (listedAt.value())
        co_return alreadyListed(seller, item);
    tx.setRemove(schema.inventory(seller), item);
    tx.sortedAdd(schema.listings(), member, double(price));
    co_return Verdict();
}

// It reads one listing, not the market, and adds to the seller's funds without reading them. So
// purchases conflict only if they share the listing or the buyer.
Outcome buy(kv::Transaction &tx, Schema schema, QByteArray buyer, QByteArray seller,
            QByteArray item, std::optional<Money> seenPrice)
{
    if (seenPrice && !isPrice(*seenPrice))
        co_return badPrice(*seenPrice);
    const QByteArray member = Schema::member(item, seller);
    const auto reads = co_await kv::whenAll(tx.hashGet<Money>(schema.user(buyer), "funds"),
                                            tx.sortedScore(schema.listings(), member),
                                            tx.setContains(schema.inventory(buyer), item));
    const auto &[funds, score, isHeld] = reads.value();
    if (!allOk(funds, score, isHeld))
        co_return Verdict();
    if (!funds.value())
        co_return unknownUser(buyer);
    if (!score.value())
        co_return co_await notListed(tx, schema, seller, item);
    if (buyer == seller)
        co_return Verdict{Refusal::OwnListing, u"You cannot buy your own listing; cancel it."_s};

    const double listed = score.value().value_or(0);
    const Money price = Schema::listing({{}, listed}).price;
    if (double(price) != listed || price < 0)
        co_return Verdict{Refusal::BadPrice, u"The listed price is not a number of whole cents."_s};
    if (seenPrice && *seenPrice != price) {
        co_return Verdict{Refusal::PriceChanged, u"The price has changed from %1 to %2."_s.arg(
                                                     formatMoney(*seenPrice), formatMoney(price))};
    }
    if (const Money available = funds.value().value_or(0); available < price) {
        co_return Verdict{Refusal::TooLittleMoney,
                          u"Too little money: the price is %1, and user %2 has %3."_s.arg(
                              formatMoney(price), quoted(buyer), formatMoney(available))};
    }
    if (isHeld.value())
        co_return alreadyHeld(buyer, item);
    tx.hashIncrement(schema.user(buyer), "funds", -price);
    tx.hashIncrement(schema.user(seller), "funds", price);
    tx.setAdd(schema.inventory(buyer), item);
    tx.sortedRemove(schema.listings(), member);
    co_return Verdict();
}

Outcome cancel(kv::Transaction &tx, Schema schema, QByteArray seller, QByteArray item)
{
    const QByteArray member = Schema::member(item, seller);
    const auto reads = co_await kv::whenAll(tx.sortedScore(schema.listings(), member),
                                            tx.setContains(schema.inventory(seller), item));
    const auto &[score, isHeld] = reads.value();
    if (!allOk(score, isHeld))
        co_return Verdict();
    if (!score.value())
        co_return co_await notListed(tx, schema, seller, item);
    if (isHeld.value())
        co_return alreadyHeld(seller, item);
    tx.setAdd(schema.inventory(seller), item);
    tx.sortedRemove(schema.listings(), member);
    co_return Verdict();
}

} // namespace market::rules
