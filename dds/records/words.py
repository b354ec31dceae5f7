"""What the words in column names mean. This is the only table of them."""

import functools
import re
import unicodedata

_WORDS = {
    # events and ends of a trip
    "request": "request requested req rq book booked booking create created creation call called placed "
    "submit submitted hail ordered 下单 发单 创建 呼叫 叫车 请求 发起 "
    "bestellung bestell anfrage demande solicitud",
    "match": "match matched matching accept accepted acceptance assign assigned assignment dispatch "
    "dispatched 接单 派单 应答 抢单 匹配 annahme",
    "cancel": "cancel cancelled canceled cancellation cancelation abandoned 取消 storno storniert",
    "pickup": "pickup pick pu picked board boarding boarded geton 上车 上客 接客 abhol abholung recogida",
    "dropoff": "dropoff drop dropped do alight alighting getoff delivery delivered 下车 下客 送达",
    "start": "start started starting begin began beginning depart departure departed dep login logon online "
    "开始 出发 出发地 起始 上线 上班 出车 abfahrt abfahrts beginn inicio salida debut",
    "end": "end ended ending finish finished complete completed completion stop until logout logoff offline "
    "结束 完成 完单 下线 下班 收车 ende fin fim",
    "arrival": "arrive arrived arrival arr 到达 抵达 ankunft ankunfts llegada arrivee",
    "origin": "origin orig o from source src sender 起点 始发 始发地 起 von origen origem origine",
    "destination": "destination dest dst d to target 终点 目的地 目的 终 ziel nach destino",
    # what a column holds
    "time": "time datetime timestamp stamp dt ts tm dttm epoch unix unixtime 时间 时刻 时间戳 zeit uhrzeit "
    "zeitpunkt heure hora",
    "date": "date 日期 datum fecha",
    "day": "day 日 tag",
    "lat": "lat latitude y 纬度 breite breitengrad latitud",
    "lng": "lng lon long longitude x 经度 lange laenge langengrad laengengrad longitud",
    "place": "location loc point position pos coordinates coordinate coords coord geom geometry wkt place "
    "位置 坐标 地点 经纬度 ort",
    "route": "route polyline path trajectory 轨迹",
    "zone": "zone area tract district region taz station 区域 小区 网格 站点 zona",
    "id": "id uuid key no number num nr code 编号 号 编码 工号 nummer",
    "fare": "fare price 车费 价格 代驾费 fahrpreis preis prix tarif tarifa precio preco",
    "amount": "amount amt cost revenue income gmv charge 金额 费用 应付 收入 betrag montant importe",
    "paid": "paid 实付 实收",
    "base": "base 基础 起步",
    "fee": "fee 费",
    "total": "total final gross 总 合计 gesamt",
    "duration": "duration dur elapsed 时长 用时 耗时 dauer fahrzeit fahrtdauer duree duracion",
    "distance": "distance dist 距离 distanz strecke entfernung distancia",
    "mileage": "mileage 里程",
    "patience": "patience 耐心",
    "status": "status state outcome result 状态 statut estado",
    "speed": "speed 速度 车速 时速 geschwindigkeit",
    "limit": "limit max maximum cap budget 上限 限制 最大",
    "group": "group class tier team category type 组 分组 组别 类型 等级 gruppe",
    "name": "name 姓名 名称",
    # whose it is
    "order": "order 订单 单 auftrag auftrags commande pedido",
    "trip": "trip ride journey travel travelled traveled tour rental 行程 行驶 fahrt course trajet viaje",
    "driver": "driver taxi cab vehicle veh car medallion chauffeur courier 司机 车辆 车牌 代驾员 fahrer",
    "customer": "passenger customer rider user client 乘客 客户 用户 kunde",
    # units
    "s": "s sec secs second seconds 秒 sekunden",
    "ms": "ms millis milliseconds 毫秒",
    "min": "min mins minute minutes 分钟 minuten",
    "h": "h hr hrs hour hours 小时",
    "km": "km kms kilometers kilometres 公里 千米",
    "m": "m meters metres 米",
    "mi": "mi mile miles",
    "kmh": "kmh kph kmph",
    "mph": "mph",
    "utc": "utc gmt",
    # a name with one of these is about something else
    "other": "tip tips toll tolls tax surcharge extra extras discount coupon commission estimated estimate "
    "est expected eta predicted planned quoted updated update modified payment pay wait waiting weekday "
    "week month year count reason address rating rate per flag vendor surge factor multiplier "
    "currency 小费 优惠 预估 预计 支付 等待 等候 "
    "更新 原因 地址 评分 trinkgeld",
    # and these say nothing
    "": "at on of the in is up off de du local gps wgs deg degrees centroid center centre actual shift "
    "work duty home initial init current tpep lpep usd eur cny rmb gbp "
    "元 是否 实际 点 地 班次 初始 计费 服务 代驾 schicht",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
# Words so short that they mean something only right before what a column holds: `slat`, `on_time`.
_PREFIXES = {"s": "start", "on": "start", "e": "end", "off": "end", "p": "pickup"}
_PREFIXED = re.compile(rf"^({'|'.join(_PREFIXES)})[\W_]?(?=time|date|lat|lon|lng|duty)", re.IGNORECASE)
UNKNOWN = "?"


def meanings(name: str) -> frozenset[str]:
    """What the words of a name mean, in any case or style. A word not in the table gives UNKNOWN."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = _PREFIXED.sub(lambda prefix: _PREFIXES[prefix[1].lower()] + " ", plain)
    tokens = _TOKEN.findall(re.sub(r"(?i)km/h", "kmh", plain)[:100])
    # Odd capitals, as in LATitude, cut a word in the wrong places: the whole name may still spell out.
    readings = [[word for token in tokens for word in _split(token.lower())], _split("".join(tokens).lower())]
    words = min(readings, key=lambda words: not all(word in _MEANING for word in words))
    return frozenset(_MEANING.get(word, UNKNOWN) for word in words) - {""}


@functools.lru_cache(maxsize=4096)
def _split(token: str) -> tuple[str, ...]:
    """Cut run-together words, as in `pulocationid` or `上车点经度`, into the fewest known ones.

    Latin text must be spelt out whole, or `vendor` would hold an `end`. Chinese has no spaces, so there an
    unknown character stands alone.
    """
    if token in _MEANING or len(token) < 2:
        return (token,)
    cuts = []
    for at in range(1, len(token)):
        word, rest = token[:at], _split(token[at:])
        if token.isascii():
            short = (at == 1 and word not in "od") or min(map(len, rest)) == 1
            if not short and all(part in _MEANING for part in (word, *rest)):
                cuts.append((word, *rest))
        elif word in _MEANING or at == 1:
            cuts.append((word, *rest))
    return min(cuts, key=lambda cut: (sum(part not in _MEANING for part in cut), len(cut)), default=(token,))
