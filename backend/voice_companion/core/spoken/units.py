"""The names of units and currencies, in English and Chinese."""

from typing import NamedTuple


class Name(NamedTuple):
    one: str
    many: str
    chinese: str


def _table(rows: str) -> dict[str, Name]:
    """A row is the signs, the English name with any odd plural, and the Chinese name."""
    table: dict[str, Name] = {}
    for row in rows.replace("\n", ";").split(";"):
        if row.strip():
            signs, english, chinese = map(str.strip, row.split("="))
            one, _, many = english.partition("/")
            table |= dict.fromkeys(signs.split(), Name(one, many or f"{one}s", chinese))
    return table


UNITS = _table("""
    mg = milligram = 毫克; mcg µg μg ug = microgram = 微克; g = gram = 克
    kg KG Kg kgs = kilogram = 公斤
    lb lbs = pound = 磅; oz = ounce = 盎司; IU = international unit = 国际单位
    ml mL ML = milliliter = 毫升; L l = liter = 升; dL dl = deciliter = 分升; gal = gallon = 加仑
    tsp = teaspoon = 茶匙; tbsp Tbsp = tablespoon = 汤匙; mmol = millimole = 毫摩尔
    mm = millimeter = 毫米; cm CM = centimeter = 厘米; m = meter = 米; km KM = kilometer = 公里
    nm = nanometer = 纳米; ft = foot/feet = 英尺; yd yds = yard = 码; mi = mile = 英里
    m² m2 ㎡ sqm = square meter = 平方米; km² km2 = square kilometer = 平方公里
    cm² = square centimeter = 平方厘米; ft² sqft = square foot/square feet = 平方英尺
    m³ m3 = cubic meter = 立方米; cm³ cc = cubic centimeter = 立方厘米
    ms = millisecond = 毫秒; s sec secs = second = 秒; min mins = minute = 分钟
    h hr hrs = hour = 小时; wk wks = week = 周; mo mos = month = 个月; yr yrs = year = 年
    mph = mile per hour/miles per hour = 英里每小时
    kph kmh = kilometer per hour/kilometers per hour = 公里每小时
    bpm BPM = beat per minute/beats per minute = 次每分钟
    rpm = revolution per minute/revolutions per minute = 转每分钟
    mmHg = millimeter of mercury/millimeters of mercury = 毫米汞柱
    °C ℃ ºC = degree Celsius/degrees Celsius = 摄氏度; ° º = degree = 度
    °F ℉ ºF = degree Fahrenheit/degrees Fahrenheit = 华氏度
    kcal = kilocalorie = 千卡; cal = calorie = 卡; kJ = kilojoule = 千焦; dB = decibel = 分贝
    W = watt = 瓦; kW = kilowatt = 千瓦; kWh = kilowatt hour = 千瓦时; V = volt = 伏
    mAh = milliamp hour = 毫安时; Hz = hertz/hertz = 赫兹; kHz = kilohertz/kilohertz = 千赫
    MHz = megahertz/megahertz = 兆赫; GHz = gigahertz/gigahertz = 吉赫
    KB kB = kilobyte = KB; MB = megabyte = 兆; GB = gigabyte = GB; TB = terabyte = TB
    Mbps = megabit per second/megabits per second = 兆每秒
    % = percent/percent = 百分之; ‰ = per thousand/per thousand = 千分之; ¢ = cent = 美分
""")
CURRENCIES = _table("""
    $ USD = dollar = 美元; US$ = US dollar = 美元; € EUR = euro = 欧元; £ GBP = pound = 英镑
    ¥ = yen/yen = 元; JPY JP¥ = yen/yen = 日元; ￥ CNY RMB CN¥ = yuan/yuan = 元
    ₹ INR = rupee = 卢比; ₩ KRW = won/won = 韩元; ₽ = ruble = 卢布; CHF = Swiss franc = 瑞士法郎
    HK$ HKD = Hong Kong dollar = 港元; NT$ = Taiwan dollar = 新台币
    A$ AU$ AUD = Australian dollar = 澳元; C$ CA$ CAD = Canadian dollar = 加元
""")
