// Most of what C++ has, for the fuzzer to damage.
namespace a::b {
enum class Kind : uint8_t { One = 1, Two };
struct Base { virtual ~Base() = default; virtual int run(int n = sizeof(Base)) const = 0; int id{3}; };
template <typename T, int N = 4> class Ring final : public Base, private Other<T> {
  public:
    explicit Ring(T &first, int n) : Base(), first_(first), items_{n, 2}, heap_(new (std::nothrow) T[n]()) {}
    ~Ring() { delete[] heap_; }
    T &operator[](size_t i) { return items_[i % N]; }
    operator bool() const noexcept { return this->heap_ != nullptr; }
    int run(int) const override;
    static constexpr auto kLimit = N * 2;
    friend void swap(Ring &, Ring &);
  private:
    T &first_, items_[N], *heap_;
    std::string name_ = "ring";
};
using Bytes = std::vector<std::array<uint8_t, 0x1'0>>;
void put(int);
void put(const char *text, Kind kind = Kind::Two);
}
extern "C" { [[noreturn]] void fail(void); }
a::b::Ring<int> global(counter, 2);
/* uses */
using namespace a::b;
template <> int Ring<int>::run(int n) const { return Base::run(n) + id + name_.size() + kLimit; }
auto f(std::istream &in, Bytes &bytes, const String text) -> std::unique_ptr<Base> {
    int x, &same = x;
    Ring<int> ring(x, 3), *other = new Ring<int>{x, 1};
    auto owner = std::make_unique<char[]>(5);
    std::vector<int> numbers{1, 2}, sized(x);
    std::string line(owner.get(), 2), raw = R"(a"b)" + text.substring(1, x) + 'c';
    in >> x >> line;
    std::getline(in, line).read(&owner[1], bytes.at(0).size());
    for (auto &byte : bytes.back()) byte = ring[static_cast<size_t>(same) >> 1];
    try { if (auto *p = dynamic_cast<Base *>(other); p && line == "x") throw Error{p->run()}; }
    catch (const std::exception &error) { put(error.what()); } catch (...) { fail(); }
    std::copy(numbers.begin(), numbers.end(), sized.data());
    each([&, x](auto n) mutable -> int { owner.reset(); return n + int(x); });
    Serial.println(std::min<int>(x, Serial.read()));
    std::map<int, std::list<char *>> lists;
    lists[2].push_back(owner.get());
    numbers.insert(numbers.end(), 1, x);
    Base *base = new Ring<int>(x, 1);
    auto [first, second] = base->run();
    delete other;
    return std::move(owner);
}
