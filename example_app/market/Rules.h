#pragma once

#include "Schema.h"

#include <KvBridge/Transaction.h>

namespace market {

enum class Refusal : quint8 {
    None,
    UnknownUser,
    DuplicateUser,
    EmptyId,
    NegativeFunds,
    NotInInventory,
    AlreadyHeld,
    AlreadyListed,
    NotListed,
    BadPrice,
    PriceChanged,
    OwnListing,
    TooLittleMoney,
};

/// Whether the market's rules allowed a trade, and if not, why, in plain words.
struct Verdict
{
    [[nodiscard]] bool isDone() const { return refusal == Refusal::None; }

    Refusal refusal = Refusal::None;
    QString reason; ///< Empty if it is done.
};

// The trades, as transaction bodies. Each refuses before it writes. An inventory is a set, so a
// trade that would give someone a second item of one id is refused: it would lose an item.
namespace rules {

using Outcome = kv::Pending<Verdict>;

Outcome addUser(kv::Transaction &tx, Schema schema, QByteArray id, QString name, Money funds);
Outcome give(kv::Transaction &tx, Schema schema, QByteArray id, QByteArrayList items);
Outcome list(kv::Transaction &tx, Schema schema, QByteArray seller, QByteArray item, Money price);
Outcome buy(kv::Transaction &tx, Schema schema, QByteArray buyer, QByteArray seller,
            QByteArray item, std::optional<Money> seenPrice);
Outcome cancel(kv::Transaction &tx, Schema schema, QByteArray seller, QByteArray item);

} // namespace rules
} // namespace market
