#include "Report.h"

#include <QtCore/QJsonArray>
#include <QtCore/QJsonDocument>
#include <QtCore/QJsonObject>
#include <QtCore/QRegularExpression>
#include <QtCore/QTextStream>

namespace market::cli {

using namespace Qt::StringLiterals;

namespace {

// A name must not be able to fake a line or to drive the terminal.
QString printable(QString text)
{
    static const QRegularExpression control(u"\\p{Cc}"_s);
    return text.replace(control, u"\uFFFD"_s);
}

QString printable(const QByteArray &id)
{
    return printable(QString::fromUtf8(id));
}

} // namespace

void printLine(const QString &line)
{
    QTextStream(stdout) << line << Qt::endl;
}

void printProblem(const QString &line)
{
    QTextStream(stderr) << "kvmarket: " << line << Qt::endl;
}

QString asText(const QList<User> &users, const QList<Listing> &listings)
{
    QStringList lines{users.isEmpty() ? u"Users: none"_s : u"Users:"_s};
    for (const User &user : users) {
        lines.append(u"  %1 (%2) has %3 and %4"_s.arg(
            printable(user.name), printable(user.id), formatMoney(user.funds),
            user.inventory.isEmpty() ? u"no items"_s : printable(user.inventory.join(", "))));
    }
    lines.append(listings.isEmpty() ? u"Market: empty"_s : u"Market:"_s);
    for (const Listing &listing : listings) {
        lines.append(u"  %1 from %2 at %3"_s.arg(printable(listing.item), printable(listing.seller),
                                                 formatMoney(listing.price)));
    }
    return lines.join(u'\n');
}

QString asJson(const QList<User> &users, const QList<Listing> &listings)
{
    QJsonArray userArray;
    for (const User &user : users) {
        QJsonArray inventory;
        for (const QByteArray &item : user.inventory)
            inventory.append(QString::fromUtf8(item));
        userArray.append(QJsonObject{{u"id"_s, QString::fromUtf8(user.id)},
                                     {u"name"_s, user.name},
                                     {u"funds"_s, user.funds},
                                     {u"inventory"_s, inventory}});
    }
    QJsonArray listingArray;
    for (const Listing &listing : listings) {
        listingArray.append(QJsonObject{{u"item"_s, QString::fromUtf8(listing.item)},
                                        {u"seller"_s, QString::fromUtf8(listing.seller)},
                                        {u"price"_s, listing.price}});
    }
    const QJsonObject whole{{u"users"_s, userArray}, {u"market"_s, listingArray}};
    return QString::fromUtf8(QJsonDocument(whole).toJson().trimmed());
}

} // namespace market::cli
